/*
 * Prometheus's remote write 1.0, for Prometheus, Mimir, Thanos and VictoriaMetrics.
 *
 * The specification has a sender drop a request that gets a 4xx. But Prometheus refuses a whole
 * request for one sample that is older than its series' newest, as in a request that is repeated
 * after a crash. So such a reply is narrowed down like InfluxDB's, and costs only the old samples.
 */
#include "base/snappy_block.h"
#include "send/protocol/protocol.h"
#include "send/protocol/write_request.h"

/* Each line of a request that is repeated costs two small requests, so requests are kept short. */
#define MAX_TEXT_SIZE (2 * MIB)

/* In the words of Prometheus and Thanos, and by Mimir's error ids. */
static const char *const BEFORE_HORIZON[] = {"out of bounds", "too old sample",
                                             "err-mimir-sample-timestamp-too-old", NULL};
static const char *const OUT_OF_ORDER[] = {"out of order sample", "duplicate sample for timestamp",
                                           "err-mimir-sample-out-of-order",
                                           "err-mimir-sample-duplicate-timestamp", NULL};

static bool needs_text(const struct protocol_session *session)
{
    (void)session;
    return true;
}

static void encode(const struct protocol_session *session, const struct payload *payload,
                   struct request_body *body)
{
    struct buf message = {0};
    const struct write_request_omissions omitted = write_request_encode(payload->text, &message);

    (void)session;
    snappy_block_compress(buf_span(&message), &body->storage);
    body->bytes = buf_span(&body->storage);
    body->omitted_fields = omitted.fields;
    body->omitted_points = omitted.points;
    buf_free(&message);
}

static struct http_request describe(const struct protocol_session *session,
                                    const struct request_body *body)
{
    static const char *const HEADERS[] = {"Content-Type: application/x-protobuf",
                                          "Content-Encoding: snappy",
                                          "X-Prometheus-Remote-Write-Version: 0.1.0", NULL};

    return (struct http_request){
        .target = &session->endpoint->target,
        .url = session->url,
        .headers = HEADERS,
        .body = body->bytes,
        .reply_limit = PROTOCOL_REPLY_LIMIT,
        .timeout_is_idle = true,
    };
}

/* Any 2xx is success. But a receiver sends no body with it, and a proxy's login page does. */
static bool is_success(const struct http_reply *reply)
{
    return reply->status / 100 == 2 && reply->outcome == HTTP_ANSWERED &&
           !span_contains(reply->body, "<");
}

static struct verdict classify(struct protocol_session *session, const struct request_body *body,
                               const struct http_reply *reply)
{
    const bool is_refusal = reply->status == STATUS_BAD_REQUEST ||
                            reply->status == STATUS_CONFLICT ||
                            reply->status == STATUS_UNPROCESSABLE;
    /* Prometheus 3 calls a sample in the far future "out of bounds" too. */
    const bool is_about_the_future = span_contains(reply->body, "future");
    struct verdict verdict;

    (void)session;
    if (is_success(reply))
        return (struct verdict){
            ACTION_DONE, .dropped = body->omitted_points, .omitted_fields = body->omitted_fields,
            .reason = body->omitted_points > 0
                          ? "remote write carries only numbers, and these points have only strings"
                          : NULL};
    /* Prometheus 2 says "too old sample" with a 500. */
    if (reply->status >= STATUS_BAD_REQUEST && reply_contains_any(reply->body, BEFORE_HORIZON) &&
        !is_about_the_future)
        return (struct verdict){ACTION_PARTIAL, QUEUE_REFUSING, .cause = CAUSE_BEFORE_HORIZON};
    if (reply_read_failure(reply, &verdict))
        return verdict;
    if (is_refusal && reply_contains_any(reply->body, OUT_OF_ORDER))
        return (struct verdict){ACTION_PARTIAL, QUEUE_REFUSING, .cause = CAUSE_OUT_OF_ORDER};
    if (is_refusal && !span_contains(reply->body, "unsupported path"))
        return (struct verdict){ACTION_SPLIT, QUEUE_REFUSING};
    return (struct verdict){ACTION_YIELD, QUEUE_MISCONFIGURED, reply->retry_after};
}

const struct protocol PROMETHEUS_PROTOCOL = {MAX_TEXT_SIZE, needs_text, encode, describe, classify};
