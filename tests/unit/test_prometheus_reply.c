/* What each reply to a remote write proves. The bodies are real, or as the servers' source builds
 * them. */
#include "unit.h"

#include "send/protocol/prometheus/prometheus_reply.h"

#define ALL_OR_NOTHING(cause) ACTION_SPLIT, QUEUE_REFUSING, CAUSE_##cause, OTHERS_NOT_STORED
#define IN_PART(cause) ACTION_SPLIT, QUEUE_REFUSING, CAUSE_##cause, OTHERS_STORED
#define UNEXPLAINED ACTION_SPLIT, QUEUE_REFUSING, CAUSE_UNKNOWN, OTHERS_UNKNOWN
#define MISCONFIGURED ACTION_YIELD, QUEUE_MISCONFIGURED

#define CORTEX                                                                                  \
    "maxFailure (quorum) on a given error family, addr=127.0.0.1:9095 state=ACTIVE zone=: rpc " \
    "error: code = Code(400) desc = user=fake: "
#define MIMIR "send data to ingesters: failed pushing to ingester ingester-1: user=anonymous: "

// clang-format off
static const struct { /* NOLINT(clang-analyzer-optin.performance.Padding): in reading order */
    int status;
    const char *body;
    enum action action;
    enum queue_state state;
    enum cause cause;
    enum others others;
    enum http_outcome outcome;
} TABLE[] = {
    {204, "", ACTION_DONE},
    {200, "", ACTION_DONE},
    {202, "{}", ACTION_DONE},
    {200, "<html>Sign in</html>", MISCONFIGURED},
    {200, "", ACTION_RETRY, QUEUE_UNREACHABLE, .outcome = HTTP_BROKEN},
    {0, "", ACTION_WAIT, QUEUE_UNREACHABLE, .outcome = HTTP_UNREACHABLE},
    {0, "", ACTION_RETRY, QUEUE_UNREACHABLE, .outcome = HTTP_TIMED_OUT},
    {400, "out of bounds", ACTION_RETRY, QUEUE_UNREACHABLE, .outcome = HTTP_BROKEN},
    {302, "", MISCONFIGURED},
    {401, "no org id\n", MISCONFIGURED},
    {404, "remote write receiver needs to be enabled with --web.enable-remote-write-receiver\n", MISCONFIGURED},
    {400, "remoteAddr: \"127.0.0.1:1\"; requestURI: /x; unsupported path requested: \"/x\"", MISCONFIGURED},
    {413, "too many samples\n", ACTION_SHRINK, QUEUE_REFUSING},

    /* Prometheus */
    {400, "out of bounds\n", ALL_OR_NOTHING(TOO_OLD)},
    {400, "too old sample\n", ALL_OR_NOTHING(TOO_OLD)},
    {500, "too old sample\n", ALL_OR_NOTHING(TOO_OLD)},
    {400, "out of bounds: timestamp is too far in the future\n", ALL_OR_NOTHING(TOO_NEW)},
    {400, "out of order sample\n", ALL_OR_NOTHING(OUT_OF_ORDER)},
    {400, "duplicate sample for timestamp\n", ALL_OR_NOTHING(DUPLICATE)},
    {400, "duplicate sample for timestamp 17; overrides not allowed: existing 1, new value 2\n", ALL_OR_NOTHING(DUPLICATE)},

    /* Cortex */
    {400, CORTEX "err: out of bounds. timestamp=2026-01-01T00:00:00Z, series={__name__=\"m\"}\n", IN_PART(TOO_OLD)},
    {400, CORTEX "err: out of order sample. timestamp=2026-01-01T00:00:00Z, series={__name__=\"m\"}\n", IN_PART(OUT_OF_ORDER)},
    {400, CORTEX "err: duplicate sample for timestamp 17; overrides not allowed: existing 1, new value 2. series={__name__=\"m\"}\n", IN_PART(DUPLICATE)},
    {400, CORTEX "per-metric series limit of 50000 exceeded for metric m, please contact administrator to raise it\n", IN_PART(BAD_SERIES)},
    {400, "timestamp too old: 17 metric: \"m\"\n", IN_PART(TOO_OLD)},
    {400, "timestamp too new: 17 metric: \"m\"\n", IN_PART(TOO_NEW)},
    {400, "series has too many labels (actual: 31, limit: 30) series: 'm{a=\"1\"}'\n", IN_PART(BAD_SERIES)},
    {429, "ingestion rate limit (25000) exceeded while adding 88000 samples and 0 metadata\n", ACTION_THROTTLE, QUEUE_OVERLOADED},
    {202, "replicas did not match, rejecting sample: replica=b, elected=a\n", ACTION_DROPPED},

    /* Mimir */
    {400, MIMIR "the sample has been rejected because its timestamp is too old (err-mimir-sample-timestamp-too-old). The affected sample has timestamp 2026-01-01T00:00:00Z and is from series m{hostname=\"futures-db1\"}\n", IN_PART(TOO_OLD)},
    {400, "received a sample whose timestamp is too far in the past, timestamp: 17 series: 'm' (err-mimir-too-far-in-past)\n", IN_PART(TOO_OLD)},
    {400, "received a sample whose timestamp is too far in the future, timestamp: 17 series: 'm' (err-mimir-too-far-in-future)\n", IN_PART(TOO_NEW)},
    {400, MIMIR "the sample has been rejected because another sample with a more recent timestamp has already been ingested and out-of-order samples are not allowed (err-mimir-sample-out-of-order). The affected sample has timestamp 2026-01-01T00:00:00Z and is from series m\n", IN_PART(OUT_OF_ORDER)},
    {400, MIMIR "per-user series limit of 150000 exceeded (err-mimir-max-series-per-user).\n", IN_PART(BAD_SERIES)},

    /* Thanos */
    {409, "store locally for endpoint a:10901: add 3 samples: out of order sample\n", IN_PART(OUT_OF_ORDER)},
    {409, "2 errors: add 2 samples: out of order sample; add 5 samples: out of bounds\n", IN_PART(TOO_OLD)},
    {409, "conflict\n", UNEXPLAINED},

    /* A failing server proves nothing, whatever it says. */
    {503, "2 errors: forwarding request to endpoint a: target not available; add 5 samples: out of bounds\n", ACTION_YIELD, QUEUE_OVERLOADED},
    {500, "out of bounds\n", ACTION_RETRY, QUEUE_OVERLOADED},
    {500, "upstream said: too old sample\n", ACTION_RETRY, QUEUE_OVERLOADED},
    {429, "too old sample\n", ACTION_THROTTLE, QUEUE_OVERLOADED},

    /* Nor do a proxy's words, or the data that a server quotes. */
    {400, "lua: index out of bounds\n", UNEXPLAINED},
    {400, "{\"error\":\"out of order sample\"}", UNEXPLAINED},
    {400, "label value too long for metric (actual: 2100, limit: 2048) metric: \"m{a=\\\"err: out of bounds\\\"}\"\n", IN_PART(BAD_SERIES)},
    {400, "received a series with an invalid label: 'err-mimir-too-far-in-past' series: 'm' (err-mimir-label-invalid)\n", IN_PART(BAD_SERIES)},
    {400, "cannot store m{note=\"unsupported path\"}\n", UNEXPLAINED},
    {400, CORTEX "err: out of order sample. timestamp=2026-01-01T00:00:00Z, series={a=\"err: out of bounds\"}\n", IN_PART(OUT_OF_ORDER)},
};
// clang-format on

TEST(each_reply_has_its_verdict)
{
    for (size_t i = 0; i < COUNT_OF(TABLE); i++) {
        const struct verdict got = prometheus_read_reply(
            &(struct http_reply){TABLE[i].outcome, TABLE[i].status, span_of(TABLE[i].body)});
        const bool is_right = got.action == TABLE[i].action && got.state == TABLE[i].state &&
                              got.cause == TABLE[i].cause && got.others == TABLE[i].others;
        if (!is_right)
            print_error("row %zu: %d %s\n", i, TABLE[i].status, TABLE[i].body);
        assert_true(is_right);
    }
}

TEST(only_three_statuses_can_say_that_a_sample_is_too_old)
{
    for (int status = 100; status < 600; status++) {
        const struct verdict verdict = prometheus_read_reply(
            &(struct http_reply){.status = status, .body = span_of("out of bounds\n")});
        assert_int_equal(verdict.cause == CAUSE_TOO_OLD,
                         status == 400 || status == 409 || status == 422);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_reply_has_its_verdict),
        cmocka_unit_test(only_three_statuses_can_say_that_a_sample_is_too_old),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
