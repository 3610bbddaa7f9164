#include "collectors/ontap/api/client.h"

#include "base/text.h"
#include "collectors/ontap/api/rest_page.h"

static const char *const REST_HEADERS[] = {"Accept: application/json", NULL};
static const char *const ZAPI_HEADERS[] = {"Content-Type: text/xml", NULL};

static void send_next_request(uv_timer_t *timer);

void ontap_client_open(struct ontap_client *client, const struct http_target *target)
{
    struct span url = span_of(target->url);

    while (span_strip_suffix(&url, "/"))
        continue;
    client->target = *target;
    client->default_timeout = target->timeout;
    client->url = xstrndup(url.data, url.length);
    client->client = http_client_new();
    client->timer = loop_timer(client);
}

/* A parser's fault quotes the system, which may quote the request and its secrets. */
static bool redact_fault(const struct ontap_client *client, struct ontap_fault *fault)
{
    struct buf quotation = {0};

    http_add_redacted(&quotation, &client->target, client->url, span_of(fault->error.text));
    error_set(&fault->error, 0, "%s", buf_text(&quotation));
    buf_free(&quotation);
    return false;
}

static bool on_data(struct span piece, void *owner)
{
    struct ontap_client *client = owner;

    client->received += piece.length;
    return client->received <= ONTAP_REPLY_LIMIT &&
           rest_page_feed(client->query, piece, clock_mono(), &client->fault);
}

static bool read_body(const struct ontap_client *client, const struct http_reply *reply,
                      struct ontap_fault *fault)
{
    const struct ontap_reply answer = {reply->status, reply->body, clock_mono()};

    return client->query->type->read(client->query, &answer, fault) || redact_fault(client, fault);
}

static bool read_reply(const struct ontap_client *client, const struct http_reply *reply,
                       struct ontap_fault *fault)
{
    if (fault->error.text[0] != '\0')
        return redact_fault(client, fault);
    if (reply->status == 401 && reply->outcome != HTTP_ANSWERED)
        return fail_as(fault, FAULT_UNAUTHORIZED, "%s", reply->summary);
    switch (reply->outcome) {
    case HTTP_ANSWERED:
        return read_body(client, reply, fault);
    case HTTP_UNREACHABLE:
        return fail_as(fault, FAULT_UNREACHABLE, "%s", reply->summary);
    case HTTP_TIMED_OUT:
        fault->timed_out = true;
        return fail_as(fault, FAULT_BUSY, "%s", reply->summary);
    case HTTP_TOO_LARGE:
        return fail_as(fault, FAULT_BUSY, "the reply is too large: over %s",
                       text_approx_size(ONTAP_REPLY_LIMIT).text);
    default:
        return fail_as(fault, FAULT_BAD_REPLY, "%s", reply->summary);
    }
}

static void on_reply(const struct http_reply *reply, void *owner)
{
    struct ontap_client *client = owner;
    struct ontap_fault fault = client->fault;

    client->call = NULL;
    if (read_reply(client, reply, &fault))
        loop_after(client->timer, 0, send_next_request);
    else
        client->on_done(&fault, client->owner);
}

static void send_next_request(uv_timer_t *timer)
{
    struct ontap_client *client = timer->data;
    struct api_query *query = client->query;
    struct ontap_request *request = &client->request;

    request->path.length = 0;
    request->body.length = 0;
    client->received = 0;
    client->fault.error.text[0] = '\0';
    if (query->finished || !query->type->build_request(query, request)) {
        client->on_done(NULL, client->owner);
        return;
    }
    const bool posts = request->body.length > 0;
    char *url = xformat("%s%s", client->url, buf_text(&request->path));
    const struct http_request call = {
        .target = &client->target,
        .url = url,
        .headers = posts ? ZAPI_HEADERS : REST_HEADERS,
        .body = posts ? buf_span(&request->body) : (struct span){0},
        .reply_limit = ONTAP_REPLY_LIMIT,
        .accept_gzip = true,
        .on_data = query->type->parser != NULL ? on_data : NULL,
        .on_done = on_reply,
        .owner = client,
    };
    client->call = http_start(client->client, &call);
    free(url);
}

void ontap_client_run(struct ontap_client *client, struct api_query *query,
                      ontap_client_callback *on_done, void *owner)
{
    query->url = client->url;
    if (query->timeout == 0)
        query->timeout = client->default_timeout;
    client->target.timeout = query->timeout;
    client->query = query;
    client->on_done = on_done;
    client->owner = owner;
    loop_after(client->timer, 0, send_next_request);
}

void ontap_client_close(struct ontap_client *client)
{
    http_cancel(client->call);
    http_client_free(client->client);
    loop_close(client->timer);
    buf_free(&client->request.path);
    buf_free(&client->request.body);
    free(client->url);
}
