/* The verdict table. The bodies are those of real servers, or of their API documents. */
#include "unit.h"

#include "send/verdict.h"

#define WAIT(state)                \
    {                              \
        ACTION_WAIT, QUEUE_##state \
    }
#define YIELD(state)                \
    {                               \
        ACTION_YIELD, QUEUE_##state \
    }
#define RETRY(state)                \
    {                               \
        ACTION_RETRY, QUEUE_##state \
    }
#define DROPPED(count, loss)                      \
    {                                             \
        ACTION_DONE, QUEUE_OK, count, LOSS_##loss \
    }
#define SPLIT                        \
    {                                \
        ACTION_SPLIT, QUEUE_REFUSING \
    }
#define SHRINK                        \
    {                                 \
        ACTION_SHRINK, QUEUE_REFUSING \
    }

// clang-format off
static const struct {
    long status;
    const char *body;
    struct verdict verdict;
    enum http_outcome outcome;
} TABLE[] = {
    {204, "", {ACTION_DONE, QUEUE_OK}},
    {200, "<html>Please log in</html>", YIELD(MISCONFIGURED)},
    {202, "", YIELD(MISCONFIGURED)},
    {301, "", YIELD(MISCONFIGURED)},
    {0, "", WAIT(UNREACHABLE), HTTP_UNREACHABLE},
    {0, "", RETRY(UNREACHABLE), HTTP_TIMED_OUT},
    {0, "", RETRY(UNREACHABLE), HTTP_BROKEN},
    {400, "{\"error\":\"partial wr", RETRY(UNREACHABLE), HTTP_BROKEN},
    {413, "", SHRINK, HTTP_BROKEN},
    {413, "Request Entity Too Large", SHRINK},
    {429, "", YIELD(OVERLOADED)},
    {503, "", YIELD(OVERLOADED)},
    {408, "", RETRY(OVERLOADED)},
    {502, "Bad Gateway", RETRY(OVERLOADED)},
    {500, "{\"error\":\"engine: cache-max-memory-size exceeded: (480502/200000)\"}", RETRY(OVERLOADED)},
    {500, "{\"error\":\"partial write: timeout dropped=3\"}", RETRY(OVERLOADED)},
    {500, "{\"error\":\"retention policy not found: nope\"}", YIELD(MISCONFIGURED)},
    {401, "{\"error\":\"authorization failed\"}", YIELD(MISCONFIGURED)},
    {403, "", YIELD(MISCONFIGURED)},
    {404, "{\"error\":\"database not found: \\\"nope\\\"\"}", YIELD(MISCONFIGURED)},
    {405, "", YIELD(MISCONFIGURED)},
    {418, "", YIELD(MISCONFIGURED)},
    {400, "{\"error\":\"database is required\"}", YIELD(MISCONFIGURED)},
    {400, "unsupported path requested: \"/api/v3/write_lp\"", YIELD(MISCONFIGURED)},
    {400, "{\"code\":\"invalid\",\"message\":\"Please provide either orgID or org\"}", YIELD(MISCONFIGURED)},
    {400, "{\"code\":\"invalid\",\"message\":\"organization name \\\"x\\\" not found\"}", YIELD(MISCONFIGURED)},
    {400, "{\"error\":\"gzip: invalid checksum\"}", RETRY(REFUSING)},
    {400, "{\"error\":\"unexpected EOF\"}", RETRY(REFUSING)},
    {400, "{\"error\":\"partial write: max-series-per-database limit exceeded: (20) dropped=30\"}", SPLIT},
    {400, "{\"error\":\"partial write: points beyond retention policy dropped=7\"}", DROPPED(7, TOO_OLD)},
    {422, "{\"message\":\"failure writing points to database: partial write: dropped 4 points outside retention policy of duration 24h0m0s dropped=4\"}", DROPPED(4, TOO_OLD)},
    {400, "{\"error\":\"partial write: field type conflict: input field \\\"v\\\" on measurement \\\"m\\\" is type integer, already exists as type float dropped=1\"}", DROPPED(1, REJECTED)},
    {400, "{\"error\":\"partial write: max-values-per-tag limit exceeded (8/5): measurement=\\\"tv\\\" tag=\\\"k\\\" value=\\\"dropped=99\\\" dropped=2\"}", DROPPED(2, REJECTED)},
    {400, "{\"error\":\"partial write: unable to parse 'a v=': missing field value\\nunable to parse 'b v=': missing field value dropped=0\"}", DROPPED(2, REJECTED)},
    {400, "{\"error\":\"partial write of line protocol occurred\",\"data\":[{\"line_number\":2},{\"line_number\":5}]}", DROPPED(2, REJECTED)},
    {400, "{\"error\":\"partial write: unable to parse 'a v=': missing fi", SPLIT, HTTP_TOO_LARGE},
    {400, "{\"error\":\"unable to parse 'a v=': missing field value\"}", SPLIT},
    {400, "too long line: more than 262144 bytes", SPLIT},
    {422, "", SPLIT},
    /* The data that a server quotes is not its own word. */
    {400, "remoteAddr: \"127.0.0.1:1\"; requestURI: /api/v2/write?org=o&bucket=b; cannot read influx line protocol data: too long line: more than 262144 bytes", SPLIT},
    {400, "remoteAddr: \"127.0.0.1:1\"; requestURI: /write?db=bucket; cannot read influx line protocol data: unexpected EOF", RETRY(REFUSING)},
    {400, "remoteAddr: \"127.0.0.1:1\"; requestURI: /x; unsupported path requested: \"/x\"", YIELD(MISCONFIGURED)},
    {400, "{\"error\":\"unable to parse 'log text=\\\"partial write\\\",v=': missing field value\"}", SPLIT},
    {400, "{\"error\":\"unable to parse 's3,bucket=gzip v=': missing field value\"}", SPLIT},
    {400, "{\"error\":\"partial write: field type conflict: input field \\\"beyond retention\\\" dropped=1\"}", DROPPED(1, REJECTED)},
};
// clang-format on

TEST(each_reply_has_its_verdict)
{
    for (size_t i = 0; i < COUNT_OF(TABLE); i++) {
        const struct verdict want = TABLE[i].verdict;
        const struct verdict got = verdict_on(&(struct http_reply){.outcome = TABLE[i].outcome,
                                                                   .status = (int)TABLE[i].status,
                                                                   .body = span_of(TABLE[i].body)});
        if (got.action != want.action || got.state != want.state || got.dropped != want.dropped)
            print_error("row %zu: %ld %s\n", i, TABLE[i].status, TABLE[i].body);
        assert_int_equal(got.action, want.action);
        assert_int_equal(got.state, want.state);
        assert_int_equal(got.dropped, want.dropped);
        assert_int_equal(got.loss, want.loss);
    }
}

TEST(only_three_statuses_can_set_data_aside)
{
    for (int status = 100; status < 600; status++) {
        const struct verdict verdict =
            verdict_on(&(struct http_reply){.status = status, .body = span_of("no")});
        assert_int_equal(verdict_refuses(verdict), status == 400 || status == 413 || status == 422);
        assert_int_equal(verdict.action == ACTION_DONE, status == 204);
    }
}

TEST(a_full_list_of_bad_lines_is_no_count)
{
    struct buf body = {0};

    buf_add_text(&body, "{\"error\":\"partial write of line protocol occurred\",\"data\":[");
    for (int i = 0; i < 100; i++)
        buf_add_text(&body, "{\"line_number\":1},");
    assert_int_equal(
        verdict_on(&(struct http_reply){.status = 400, .body = buf_span(&body)}).action,
        ACTION_SPLIT);
    buf_free(&body);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_reply_has_its_verdict),
        cmocka_unit_test(only_three_statuses_can_set_data_aside),
        cmocka_unit_test(a_full_list_of_bad_lines_is_no_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
