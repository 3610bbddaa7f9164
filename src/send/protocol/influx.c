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
#include "base/gzip.h"
#include "send/protocol/influx_reply.h"
#include "send/protocol/protocol.h"

/* Two full files, and within InfluxDB 3's default limit of 10 MiB. */
#define MAX_TEXT_SIZE (9 * MIB)

#define VICTORIAMETRICS_HEADER "X-Server-Hostname"

static bool needs_text(const struct protocol_session *session)
{
    return session->server != SERVER_INFLUXDB || session->lacks_unsigned ||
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
static void adapt_lines(const struct protocol_session *session, const struct payload *payload,
                        struct buf *changed)
{
    if (session->server == SERVER_VICTORIAMETRICS && has_line_end_in_string(payload)) {
        join_string_lines(payload->text, changed);
    } else if (session->lacks_unsigned && may_have_unsigned(payload->text)) {
        buf_add_span(changed, payload->text);
        make_unsigned_signed(changed);
    }
}

static void encode(const struct protocol_session *session, const struct payload *payload,
                   struct request_body *body)
{
    struct buf changed = {0};

    body->only_asks = session->server == SERVER_UNKNOWN && has_line_end_in_string(payload);
    if (body->only_asks || payload->points == 0) {
        body->bytes = span_of("");
        return;
    }
    body->keeps_unsigned = !session->lacks_unsigned;
    if (needs_text(session))
        adapt_lines(session, payload, &changed);

    if (session->endpoint->compression == COMPRESSION_NONE) {
        body->storage = changed;
        body->bytes = changed.length > 0 ? buf_span(&body->storage) : payload->text;
    } else if (changed.length == 0 && payload->gzip.data != NULL) {
        body->bytes = payload->gzip;
    } else {
        gzip_add(&body->storage, changed.length > 0 ? buf_span(&changed) : payload->text);
        body->bytes = buf_span(&body->storage);
        buf_free(&changed);
    }
}

static struct http_request describe(const struct protocol_session *session,
                                    const struct request_body *body)
{
    static const char *const PLAIN[] = {"Content-Type: text/plain; charset=utf-8", NULL};
    static const char *const GZIP[] = {"Content-Type: text/plain; charset=utf-8",
                                       "Content-Encoding: gzip", NULL};
    const bool gzipped =
        session->endpoint->compression == COMPRESSION_GZIP && body->bytes.length > 0;

    return (struct http_request){
        .target = &session->endpoint->target,
        .url = session->url,
        .token_prefix = endpoint_api(session->url) == WRITE_API_V3 ? "Bearer " : "Token ",
        .headers = gzipped ? GZIP : PLAIN,
        .body = body->bytes,
        .reply_limit = PROTOCOL_REPLY_LIMIT,
        .timeout_is_idle = true,
        .detect_header = VICTORIAMETRICS_HEADER,
    };
}

static struct verdict classify(struct protocol_session *session, const struct request_body *body,
                               const struct http_reply *reply)
{
    const struct verdict verdict = influx_read_reply(reply);
    /* A proxy may have answered, and what is behind it may be another server by the next request.
     */
    const bool is_error = verdict.action == ACTION_RETRY || verdict.action == ACTION_YIELD ||
                          verdict.action == ACTION_WAIT;

    if (reply->has_header)
        session->server = SERVER_VICTORIAMETRICS;
    else
        session->server = is_error ? SERVER_UNKNOWN : SERVER_INFLUXDB;
    if (is_error)
        return verdict;
    if (body->only_asks)
        return (struct verdict){ACTION_RESEND};
    if (body->keeps_unsigned && influx_reply_refuses_number(reply)) {
        session->lacks_unsigned = true;
        return (struct verdict){ACTION_RESEND};
    }
    return verdict;
}

const struct protocol INFLUX_PROTOCOL = {MAX_TEXT_SIZE, needs_text, encode, describe, classify};
