#include "collectors/relay/influx_api.h"

#include "collectors/relay/reply.h"
#include "line/ingest.h"

#define ROLLUP_POLICY "m1"

enum route {
    ROUTE_UNKNOWN,
    ROUTE_PING,
    ROUTE_QUERY,
    ROUTE_WRITE,
};

struct relay_request {
    struct relay *relay;
    struct MHD_Connection *connection;
    enum route route;
    uint64_t received;
    struct upload upload; /* also holds the reply, on every route */
};

/* Each is empty if the request lacks it. */
static struct span lookup(const struct relay_request *request, enum MHD_ValueKind kind,
                          const char *name)
{
    const char *value = MHD_lookup_connection_value(request->connection, kind, name);

    return span_trim(span_of(value != NULL ? value : ""));
}

static struct span header(const struct relay_request *request, const char *name)
{
    return lookup(request, MHD_HEADER_KIND, name);
}

static struct span parameter(const struct relay_request *request, const char *name)
{
    return lookup(request, MHD_GET_ARGUMENT_KIND, name);
}

static void set_reply(struct relay_request *request, unsigned status, const char *text)
{
    request->upload.status = status;
    buf_add_text(&request->upload.reason, text);
}

/* Writes */

/* InfluxDB 1 has shorter names than its successors, and two more units. */
static int64_t precision_of(struct span name)
{
    static const struct {
        const char *name;
        int64_t unit;
    } V1_UNITS[] = {
        {"", 1}, {"n", 1}, {"u", MICROSECOND}, {"µ", MICROSECOND}, {"m", MINUTE}, {"h", HOUR},
    };

    for (size_t i = 0; i < COUNT_OF(V1_UNITS); i++)
        if (span_is_nocase(name, V1_UNITS[i].name))
            return V1_UNITS[i].unit;
    return ingest_precision(name);
}

static bool targets_rollups(const struct relay_request *request)
{
    struct span bucket = parameter(request, "bucket");

    return span_is(parameter(request, "rp"), ROLLUP_POLICY) ||
           span_strip_suffix(&bucket, "/" ROLLUP_POLICY);
}

static void on_done(struct upload *upload)
{
    const struct relay_request *request = CONTAINER_OF(upload, struct relay_request, upload);

    http_server_resume(request->relay->server, request->connection);
}

static void prepare_write(struct relay_request *request)
{
    const struct span encoding = header(request, MHD_HTTP_HEADER_CONTENT_ENCODING);
    struct upload *upload = &request->upload;

    upload->kind = targets_rollups(request) ? LINES_ROLLUP : LINES_FORWARDED;
    upload->precision = precision_of(parameter(request, "precision"));
    upload->arrival = clock_wall();
    upload->gzipped = span_is_nocase(encoding, "gzip");
    upload->on_done = on_done;
    if (upload->precision == 0)
        set_reply(request, MHD_HTTP_BAD_REQUEST,
                  "invalid precision: use n, ns, u, us, ms, s, m or h");
    else if (!upload->gzipped && encoding.length > 0 && !span_is_nocase(encoding, "identity"))
        set_reply(request, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, "the only Content-Encoding is gzip");
}

/* Queries */

/* The value of `q` in a form, which the caller frees. */
static char *query_in_form(struct span form)
{
    struct span pair;

    while (span_next(&form, '&', &pair)) {
        if (!span_strip_prefix(&pair, "q="))
            continue;
        char *query = xstrndup(pair.data, pair.length);
        for (char *plus = query; (plus = strchr(plus, '+')) != NULL;)
            *plus = ' ';
        MHD_http_unescape(query);
        return query;
    }
    return xstrdup("");
}

static bool creates_database(struct span query)
{
    struct span word;

    return span_next_word(&query, &word) && span_is_nocase(word, "CREATE") &&
           span_next_word(&query, &word) && span_is_nocase(word, "DATABASE");
}

static void answer_query(struct relay_request *request)
{
    char *posted = query_in_form(buf_span(&request->upload.body));

    if (creates_database(parameter(request, "q")) || creates_database(span_of(posted)))
        set_reply(request, MHD_HTTP_OK, "{\"results\":[{\"statement_id\":0}]}\n");
    else
        set_reply(request, MHD_HTTP_BAD_REQUEST,
                  "statspool relays writes: send queries to InfluxDB");
    free(posted);
}

/* The stages of a request */

static enum route route_of(struct span path)
{
    if (span_is(path, "/write") || span_is(path, "/api/v2/write"))
        return ROUTE_WRITE;
    if (span_is(path, "/query"))
        return ROUTE_QUERY;
    return span_is(path, "/ping") ? ROUTE_PING : ROUTE_UNKNOWN;
}

static void check_headers(struct relay_request *request, const char *method)
{
    uint64_t length = 0;

    if (request->route == ROUTE_UNKNOWN)
        set_reply(request, MHD_HTTP_NOT_FOUND, "not found: write to /write or /api/v2/write");
    else if (request->route == ROUTE_PING)
        set_reply(request, MHD_HTTP_NO_CONTENT, "");
    else if (!auth_allows(&request->relay->settings->credentials, request->connection))
        set_reply(request, MHD_HTTP_UNAUTHORIZED, "authorization failed");
    else if (request->route == ROUTE_WRITE && strcmp(method, MHD_HTTP_METHOD_POST) != 0)
        set_reply(request, MHD_HTTP_METHOD_NOT_ALLOWED, "a write must be a POST");
    else if (request->route == ROUTE_WRITE)
        prepare_write(request);
    if (request->upload.status == 0 &&
        span_to_u64(header(request, MHD_HTTP_HEADER_CONTENT_LENGTH), &length))
        upload_queue_check_size(request->relay->upload_queue, &request->upload, length);
}

static enum MHD_Result send_reply(struct relay_request *request)
{
    return reply_send(request->connection, request->upload.status,
                      buf_text(&request->upload.reason));
}

/*
 * Replying before the body has arrived closes the connection, and a client that is still sending
 * may see only a reset. So a refused body is still read, unless it is too large or the client waits
 * for "100 Continue".
 */
static enum MHD_Result handle_headers(struct relay_request *request, const char *method)
{
    check_headers(request, method);
    if (request->upload.status == STATUS_TOO_LARGE ||
        (request->upload.status != 0 && header(request, MHD_HTTP_HEADER_EXPECT).length > 0))
        return send_reply(request);
    return MHD_YES;
}

/* libmicrohttpd cannot reply in the middle of a body, so an endless one closes the connection. */
static enum MHD_Result handle_body_data(struct relay_request *request, struct span piece)
{
    const struct relay *relay = request->relay;

    upload_queue_receive(relay->upload_queue, &request->upload, piece);
    request->received += piece.length;
    return request->received <= 2 * (uint64_t)relay->settings->limits.max_body ? MHD_YES : MHD_NO;
}

/* Called at the end of the body, and again once a write has its reply. */
static enum MHD_Result handle_body_end(struct relay_request *request)
{
    if (request->upload.status == 0 && request->route == ROUTE_QUERY)
        answer_query(request);
    if (request->upload.status != 0)
        return send_reply(request);
    MHD_suspend_connection(request->connection);
    upload_queue_submit(request->relay->upload_queue, &request->upload);
    return MHD_YES;
}

static enum MHD_Result on_request(void *relay, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data,
                                  size_t *size, void **slot)
{
    const struct span piece = {data, *size};

    (void)version;
    *size = 0;
    if (*slot != NULL)
        return piece.length > 0 ? handle_body_data(*slot, piece) : handle_body_end(*slot);
    struct relay_request *request = xcalloc(1, sizeof *request);
    *request = (struct relay_request){relay, connection, route_of(span_of(path))};
    *slot = request;
    return handle_headers(request, method);
}

static void on_completed(void *owner, struct MHD_Connection *connection, void **slot,
                         enum MHD_RequestTerminationCode how)
{
    const struct relay *relay = owner;
    struct relay_request *request = *slot;

    (void)connection;
    (void)how;
    if (request != NULL)
        upload_queue_release(relay->upload_queue, &request->upload);
    free(request);
    *slot = NULL;
}

struct http_handlers influx_api_handlers(struct relay *relay)
{
    return (struct http_handlers){on_request, on_completed, relay};
}
