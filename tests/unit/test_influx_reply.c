/* The verdict table. The bodies are those of real servers, or as their source builds them. */
#include "unit.h"

#include "send/protocol/influx/influx_reply.h"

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
#define PARTIAL(count, why)                                                      \
    {                                                                            \
        ACTION_PARTIAL, QUEUE_REFUSING, .dropped = (count), .cause = CAUSE_##why \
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
    {429, "", {ACTION_THROTTLE, QUEUE_OVERLOADED}},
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
    {400, "{\"error\":\"partial write: max-series-per-database limit exceeded: (20) dropped=30\"}", PARTIAL(30, SERIES_LIMIT)},
    {400, "{\"error\":\"partial write: points beyond retention policy dropped=7\"}", PARTIAL(7, TOO_OLD)},
    {422, "{\"message\":\"failure writing points to database: partial write: dropped 4 points outside retention policy of duration 24h0m0s dropped=4 for database: 0a for retention policy: autogen\"}", PARTIAL(4, TOO_OLD)},
    {400, "{\"error\":\"partial write: field type conflict: input field \\\"v\\\" on measurement \\\"m\\\" is type integer, already exists as type float dropped=1\"}", PARTIAL(1, FIELD_TYPE)},
    {400, "{\"error\":\"partial write: max-values-per-tag limit exceeded (8/5): measurement=\\\"tv\\\" tag=\\\"k\\\" value=\\\"dropped=99\\\" dropped=2\"}", PARTIAL(2, TAG_LIMIT)},
    {400, "{\"error\":\"partial write: unable to parse 'a v=': missing field value\\nunable to parse 'b v=': missing field value dropped=0\"}", PARTIAL(0, UNKNOWN)},
    {400, "{\"error\":\"partial write of line protocol occurred\",\"data\":[{\"line_number\":2},{\"line_number\":5}]}", PARTIAL(2, UNKNOWN)},
    {422, "{\"error\":\"partial write of line protocol occurred\",\"data\":[{\"error_message\":\"Update to schema would exceed number of columns per table limit of 500 columns\",\"line_number\":2}]}", PARTIAL(1, SCHEMA_LIMIT)},
    {400, "{\"error\":\"parsing failed for write_lp endpoint\",\"data\":{\"error_message\":\"Update to schema would exceed number of tables limit\",\"line_number\":2}}", {ACTION_SPLIT, QUEUE_REFUSING, .cause = CAUSE_SCHEMA_LIMIT}},
    {400, "{\"code\":\"invalid\",\"message\":\"write buffer error: line protocol parse failed: Update to schema would exceed number of columns per table limit of 500 columns\"}", {ACTION_SPLIT, QUEUE_REFUSING, .cause = CAUSE_SCHEMA_LIMIT}},
    {422, "{\"error\":\"Adding a new database would exceed limit of 5 databases\"}", YIELD(MISCONFIGURED)},
    {400, "{\"error\":\"partial write: points beyond retention policy dropped=100\"}", {ACTION_DROPPED, QUEUE_REFUSING, .dropped = 100, .cause = CAUSE_TOO_OLD}},
    {400, "{\"error\":\"partial write: unable to parse 'a v=': dropped=1 missing fi", PARTIAL(0, UNKNOWN), HTTP_TOO_LARGE},
    {400, "{\"error\":\"unable to parse 'a v=': missing field value\"}", SPLIT},
    {400, "too long line: more than 262144 bytes", SPLIT},
    {422, "", SPLIT},
    /* The data that a server quotes is not its own word. */
    {400, "{\"code\":\"invalid\",\"message\":\"write buffer error: line protocol parse failed: invalid column type for column 'bucket', expected iox::column_type::tag, got iox::column_type::field::float\"}", SPLIT},
    {400, "{\"error\":\"parsing failed for write_lp endpoint\",\"data\":{\"original_line\":\"partial write\",\"error_message\":\"'organization' is a reserved column\"}}", SPLIT},
    {400, "{\"error\":\"unable to parse 'm s=\\\"line protocol parse failed: Update to schema would exceed\\\",v=': missing field value\"}", SPLIT},
    {422, "{\"code\":\"unprocessable entity\",\"message\":\"partial write: dropped 1 points outside retention policy of duration 1h0m0s - oldest point m,k=max-series-per-database at 1970-01-01T00:00:00Z dropped=1\"}", PARTIAL(1, TOO_OLD)},
    {400, "<html>The bucket of tokens is empty</html>", SPLIT},
    {400, "remoteAddr: \"127.0.0.1:1\"; requestURI: /api/v2/write?org=o&bucket=b; cannot read influx line protocol data: too long line: more than 262144 bytes", SPLIT},
    {400, "remoteAddr: \"127.0.0.1:1\"; requestURI: /write?db=bucket; cannot read influx line protocol data: unexpected EOF", RETRY(REFUSING)},
    {400, "remoteAddr: \"127.0.0.1:1\"; requestURI: /x; unsupported path requested: \"/x\"", YIELD(MISCONFIGURED)},
    {400, "{\"error\":\"unable to parse 'log text=\\\"partial write\\\",v=': missing field value\"}", SPLIT},
    {400, "{\"error\":\"unable to parse 's3,bucket=gzip v=': missing field value\"}", SPLIT},
    {400, "{\"error\":\"partial write: field type conflict: input field \\\"beyond retention\\\" dropped=1\"}", PARTIAL(1, FIELD_TYPE)},
};
// clang-format on

TEST(each_reply_has_its_verdict)
{
    for (size_t i = 0; i < COUNT_OF(TABLE); i++) {
        const struct verdict want = TABLE[i].verdict;
        struct verdict got = influx_read_reply(&(struct http_reply){.outcome = TABLE[i].outcome,
                                                                    .status = (int)TABLE[i].status,
                                                                    .body = span_of(TABLE[i].body)},
                                               100);
        verdict_free(&got);
        if (got.action != want.action || got.state != want.state || got.dropped != want.dropped)
            print_error("row %zu: %ld %s\n", i, TABLE[i].status, TABLE[i].body);
        assert_int_equal(got.action, want.action);
        assert_int_equal(got.state, want.state);
        assert_int_equal(got.dropped, want.dropped);
        assert_int_equal(got.cause, want.cause);
    }
}

TEST(only_three_statuses_can_quarantine_data)
{
    for (int status = 100; status < 600; status++) {
        const struct verdict verdict =
            influx_read_reply(&(struct http_reply){.status = status, .body = span_of("no")}, 1);
        assert_int_equal(verdict_refuses(&verdict),
                         status == 400 || status == 413 || status == 422);
        assert_int_equal(verdict.action == ACTION_DONE, status == 204);
    }
}

/* Whether a reply that lists the lines 1, 1 + `step` and so on is taken as proof. */
static bool list_is_proof(int count, int step, uint64_t points)
{
    struct buf body = {0};

    buf_add_text(&body, "{\"error\":\"partial write of line protocol occurred\",\"data\":[");
    for (int i = 0; i < count; i++)
        buf_format(&body, "{\"line_number\":%d}%s", 1 + i * step, i < count - 1 ? "," : "]}");
    struct verdict verdict =
        influx_read_reply(&(struct http_reply){.status = 400, .body = buf_span(&body)}, points);
    const bool is_proof = verdict.listed != NULL;
    assert_int_equal(verdict.action, ACTION_PARTIAL);
    assert_true(!is_proof ||
                verdict.listed[count - 1].index == (uint64_t)(count - 1) * (unsigned)step);
    verdict_free(&verdict);
    buf_free(&body);
    return is_proof;
}

TEST(a_list_of_bad_lines_is_proof_only_if_it_is_complete_and_fits_the_request)
{
    assert_true(list_is_proof(99, 2, 1000));
    assert_true(list_is_proof(100, 1, 100));
    assert_false(list_is_proof(100, 2, 1000));
    assert_false(list_is_proof(5, 0, 1000));
    assert_false(list_is_proof(5, 2, 8));
}

TEST(the_names_in_a_partial_write_are_read)
{
    const struct verdict conflict = influx_read_reply(
        &(struct http_reply){
            .status = 400,
            .body = span_of(
                "{\"error\":\"partial write: field type conflict: input field \\\"a b\\\" on "
                "measurement \\\"m,1\\\" is type boolean, already exists as type float "
                "dropped=1\"}")},
        9);
    const struct verdict limit = influx_read_reply(
        &(struct http_reply){
            .status = 400,
            .body = span_of("{\"error\":\"partial write: max-values-per-tag limit exceeded (5/5): "
                            "measurement=\\\"tv\\\" tag=\\\"k\\\" value=\\\"x\\\" dropped=2\"}")},
        9);

    assert_string_equal(conflict.field, "a b");
    assert_string_equal(conflict.measurement, "m,1");
    assert_int_equal(conflict.type, FIELD_BOOLEAN);
    assert_string_equal(limit.measurement, "tv");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_reply_has_its_verdict),
        cmocka_unit_test(only_three_statuses_can_quarantine_data),
        cmocka_unit_test(a_list_of_bad_lines_is_proof_only_if_it_is_complete_and_fits_the_request),
        cmocka_unit_test(the_names_in_a_partial_write_are_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
