/*
 * InfluxDB's line protocol. The spool holds gzipped lines already, so most bodies need no work.
 * Lines are changed only for a server that cannot take them as they are:
 *
 * - VictoriaMetrics splits a body at every line end, also inside a string, and would read the rest
 *   of the string as points. It gets spaces there. It is known by a header in its replies, so if
 *   such a string is to be sent before any reply has come, an empty write goes first.
 * - InfluxDB 1 cannot parse unsigned integers. Once it has said so, it gets those that fit as
 *   signed.
 */
#include "base/codec/gzip.h"
#include "http/url.h"
#include "send/protocol/influx/bisect.h"
#include "send/protocol/influx/influx_reply.h"
#include "send/protocol/protocol.h"

/* Two full files, and within InfluxDB 3's default limit of 10 MiB. */
#define MAX_TEXT_SIZE (9 * MIB)

#define VICTORIAMETRICS_HEADER "X-Server-Hostname"
#define CONTENT_TYPE "Content-Type: text/plain; charset=utf-8"

#define VERSION_2_PATH "/api/v2/write"
#define VERSION_3_PATH "/api/v3/write_lp"

enum server_kind {
    SERVER_UNKNOWN, /* nothing has answered since the start, or since the last failure */
    SERVER_INFLUXDB,
    SERVER_VICTORIAMETRICS,
};

struct influx_state {
    bool has_version_3_path;
    enum server_kind server;
    bool lacks_unsigned;
    struct known_faults faults;
};

static const char *const PLAIN_HEADERS[] = {CONTENT_TYPE, NULL};
static const char *const GZIP_HEADERS[] = {CONTENT_TYPE, "Content-Encoding: gzip", NULL};

/* The session */

static bool path_ends_in(const char *url, const char *ending)
{
    char *path = url_path(url);
    struct span rest = span_of(path);
    const bool ends = span_strip_suffix(&rest, ending);

    free(path);
    return ends;
}

static bool has_influxql(const char *url)
{
    return !path_ends_in(url, VERSION_2_PATH) && !path_ends_in(url, VERSION_3_PATH);
}

/* Replaces `*url` with itself with a parameter set or removed. */
static void set_parameter(char **url, const char *name, const char *value)
{
    char *changed = url_with_parameter(*url, name, value);

    free(*url);
    *url = changed;
}

/* InfluxDB 1 also takes credentials as parameters, which the client knows nothing of. */
static void inherit_parameter(char **url, const char *from, const char *name)
{
    char *own = url_parameter(*url, name);
    char *inherited = url_parameter(from, name);

    if (own == NULL && inherited != NULL)
        set_parameter(url, name, inherited);
    free(inherited);
    free(own);
}

static void open_session(struct protocol_session *session)
{
    struct influx_state *state = session->state;

    state->has_version_3_path = path_ends_in(session->url, VERSION_3_PATH);
    inherit_parameter(&session->url, session->endpoint->target.url, "u");
    inherit_parameter(&session->url, session->endpoint->target.url, "p");
    /* Nanoseconds are the default, except in version 3, which would guess. */
    set_parameter(&session->url, "precision", state->has_version_3_path ? "nanosecond" : NULL);
}

static void close_session(struct protocol_session *session)
{
    struct influx_state *state = session->state;

    known_faults_free(&state->faults);
}

static bool takes_whole_files(struct protocol_session *session, int64_t now)
{
    struct influx_state *state = session->state;

    return !known_faults_any(&state->faults, now);
}

static struct search *start_search(struct protocol_session *session,
                                   const struct search_input *input)
{
    struct influx_state *state = session->state;

    known_faults_any(&state->faults, input->now.mono);
    return bisect_start(&state->faults, input);
}

/* Requests */

static bool needs_text(const struct protocol_session *session)
{
    const struct influx_state *state = session->state;

    return state->server != SERVER_INFLUXDB || state->lacks_unsigned ||
           session->endpoint->compression == COMPRESSION_NONE;
}

static bool has_line_end_in_string(const struct payload *payload)
{
    struct span rest = payload->text;
    uint64_t line_ends = 0;

    if (memchr(rest.data, '"', rest.length) == NULL)
        return false;
    for (struct span line; span_next(&rest, '\n', &line);)
        line_ends++;
    return line_ends > payload->points;
}

static void join_string_lines(struct span text, struct buf *out)
{
    for (struct span line; line_next(&text, &line);) {
        const size_t start = out->length;
        buf_add_span(out, line);
        for (size_t at = start; at + 1 < out->length; at++)
            if (out->data[at] == '\n')
                out->data[at] = ' ';
    }
}

/* Whether a digit is followed by "u". It may be in a name or a string, which does no harm. */
static bool may_have_unsigned(struct span text)
{
    const char *end = span_end(text);

    for (const char *at = text.data; (at = memchr(at, 'u', (size_t)(end - at))) != NULL; at++)
        if (at > text.data && (unsigned)(at[-1] - '0') <= 9)
            return true;
    return false;
}

/* A value above INT64_MAX stays as it is, so its line is refused and counted. */
static void make_unsigned_signed(struct buf *text)
{
    struct span rest = buf_span(text);
    int64_t value = 0;

    for (struct line line; line_next_spooled(&rest, &line);) {
        for (struct field field; line_next_field(&line.fields, &field);) {
            const struct span digits = {field.value.data, field.value.length - 1};
            if (field.type == FIELD_UNSIGNED && span_to_i64(digits, &value))
                text->data[span_end(digits) - text->data] = 'i';
        }
    }
}

/* Fills `changed` with the lines as the server can take them, or leaves it empty if they need no
 * change. */
static void adapt_lines(const struct influx_state *state, const struct payload *payload,
                        struct buf *changed)
{
    if (state->server == SERVER_VICTORIAMETRICS && has_line_end_in_string(payload)) {
        join_string_lines(payload->text, changed);
    } else if (state->lacks_unsigned && may_have_unsigned(payload->text)) {
        buf_add_span(changed, payload->text);
        make_unsigned_signed(changed);
    }
}

static void encode_lines(const struct protocol_session *session, const struct payload *payload,
                         struct request_body *body)
{
    const struct influx_state *state = session->state;
    const bool compresses = session->endpoint->compression == COMPRESSION_GZIP;
    struct buf changed = {0};

    if (state->server == SERVER_UNKNOWN && has_line_end_in_string(payload)) {
        *body = (struct request_body){span_of(""), .headers = PLAIN_HEADERS, .only_asks = true};
        return;
    }
    if (needs_text(session))
        adapt_lines(state, payload, &changed);
    const struct span text = changed.length > 0 ? buf_span(&changed) : payload->text;
    const bool is_ready = compresses && changed.length == 0 && payload->gzip.data != NULL;

    if (!compresses)
        buf_add_span(&body->storage, text);
    else if (!is_ready)
        gzip_add(&body->storage, text);
    body->bytes = is_ready ? payload->gzip : buf_span(&body->storage);
    body->headers = compresses ? GZIP_HEADERS : PLAIN_HEADERS;
    body->points = payload->points;
    body->keeps_unsigned = !state->lacks_unsigned;
    buf_free(&changed);
}

static void encode(struct protocol_session *session, const struct payload *payload,
                   struct request_body *body)
{
    struct payload lines = *payload;
    struct buf part = {0};

    if (payload->search != NULL) {
        lines = (struct payload){.points = bisect_add_request(payload->search, &part)};
        lines.text = buf_span(&part);
    }
    encode_lines(session, &lines, body);
    buf_free(&part);
}

/*
 * InfluxDB 3 creates the database for any write that it reads, even an empty one. It stops at this
 * encoding, once it has checked the credentials and the name. The other servers ignore it.
 */
static void encode_check(struct request_body *body)
{
    static const char *const HEADERS[] = {CONTENT_TYPE, "Content-Encoding: none", NULL};

    *body = (struct request_body){span_of(""), .headers = HEADERS};
}

static struct http_request describe(const struct protocol_session *session,
                                    const struct request_body *body)
{
    const struct influx_state *state = session->state;

    return (struct http_request){
        .target = &session->endpoint->target,
        .url = session->url,
        .token_prefix = state->has_version_3_path ? "Bearer " : "Token ",
        .headers = body->headers,
        .body = body->bytes,
        .reply_limit = PROTOCOL_REPLY_LIMIT,
        .timeout_is_idle = true,
        .detect_header = VICTORIAMETRICS_HEADER,
    };
}

static struct verdict classify(struct protocol_session *session, const struct request_body *body,
                               const struct http_reply *reply, int64_t now)
{
    struct influx_state *state = session->state;
    struct verdict verdict = influx_read_reply(reply, body->points);

    /* After an error a proxy may have answered, with another server behind it by the next request.
     */
    if (reply->has_header)
        state->server = SERVER_VICTORIAMETRICS;
    else
        state->server = verdict_is_error(&verdict) ? SERVER_UNKNOWN : SERVER_INFLUXDB;
    if (verdict_is_error(&verdict))
        return verdict;
    if (body->only_asks || (body->keeps_unsigned && influx_reply_refuses_number(reply))) {
        state->lacks_unsigned = state->lacks_unsigned || !body->only_asks;
        verdict_free(&verdict);
        return (struct verdict){ACTION_RESEND};
    }
    if (verdict.action == ACTION_PARTIAL || verdict.action == ACTION_DROPPED)
        known_faults_add(&state->faults, &verdict, now);
    return verdict;
}

static const char *const PATHS[] = {VERSION_2_PATH, VERSION_3_PATH, NULL};

const struct protocol INFLUX_PROTOCOL = {
    .paths = PATHS,
    .max_size = MAX_TEXT_SIZE,
    .state_size = sizeof(struct influx_state),
    .open = open_session,
    .close = close_session,
    .takes_whole_files = takes_whole_files,
    .needs_text = needs_text,
    .start_search = start_search,
    .encode = encode,
    .encode_check = encode_check,
    .describe = describe,
    .classify = classify,
    .has_influxql = has_influxql,
};
