/* The probe language. */
#include "unit.h"

#include <locale.h>
#include <time.h>

#include "base/clock.h"
#include "base/timeparse.h"
#include "probe/query/query.h"

#define RBD_TOP                                                                             \
    "SELECT read_bytes, write_bytes, ops FROM osd WHERE pool = \"rbd\" GROUP BY rbd_image " \
    "SORT BY movingAverage(ops) LIMIT 100"

static char *reprint(const char *text)
{
    struct query query;
    struct error error = {0};
    struct buf out = {0};

    if (!query_parse(&query, span_of(text), &error))
        return xstrdup(error.text);
    query_print(&query, &out);
    query_free(&query);
    return buf_release(&out);
}

static void assert_means(const char *text, const char *printed)
{
    assert_string_freed(reprint(text), printed);
    assert_string_freed(reprint(printed), printed);
}

static void assert_refused(const char *text, const char *start, const char *names)
{
    char *message = reprint(text);

    assert_contains(message, names);
    message[MIN(strlen(start), strlen(message))] = '\0';
    assert_string_freed(message, start);
}

TEST(the_blueprints_examples_are_understood)
{
    assert_means("SELECT read_bytes, write_bytes, ops WHERE pool=rbd GROUP BY rbd_image SORT BY "
                 "movingAverage(ops) LIMIT 100",
                 RBD_TOP);
    assert_means("SELECT ops WHERE parent_ino=1 GROUP_BY dname",
                 "SELECT ops FROM mds WHERE parent_ino = 1 GROUP BY dname");
    assert_means("SELECT ops WHERE parent_ino=123 GROUP_BY metadata_op_type",
                 "SELECT ops FROM mds WHERE parent_ino = 123 GROUP BY metadata_op_type");
    assert_means(
        "SELECT bandwidth WHERE object_id EQ a AND object_id STARTSWITH b",
        "SELECT bandwidth FROM osd WHERE object_id = \"a\" AND object_id STARTSWITH \"b\"");
}

TEST(case_blanks_and_order_do_not_matter)
{
    assert_means(
        "\xef\xbb\xbf select READ_BYTES ,write_bytes,Ops\r\n\tlimit 100 where Pool = 'rbd' "
        "sort_by MOVINGAVERAGE ( ops ) desc group  by rbd_image ;\r\n",
        RBD_TOP);
}

TEST(json_is_the_same_language)
{
    assert_means(
        "{\"select\": [\"read_bytes\", \"write_bytes\", \"ops\"], \"where\": [{\"attribute\""
        ": \"pool\", \"op\": \"=\", \"value\": \"rbd\"}], \"group_by\": \"rbd_image\", "
        "\"sort_by\": \"movingAverage(ops)\", \"limit\": 100, \"max\": null}",
        RBD_TOP);
    assert_means(
        "{\"SELECT\": \"ops\", \"from\": \"mds\", \"sample\": 5, \"for\": 1.5, \"until\": 60}",
        "SELECT ops FROM mds SAMPLE 5 FOR 1500ms UNTIL 1970-01-01T00:01:00Z");
}

TEST(values_numbers_and_times_have_several_spellings)
{
    assert_means("SELECT max(latency), avg(latency), P999(latency) FROM osd SORT BY "
                 "movingAverage(p50(latency)) MAX 9 FOR 1 h 30 m UNTIL 2030-03-01 12:00+02:00",
                 "SELECT latency_max, latency_mean, latency_p999 FROM osd SORT BY "
                 "movingAverage(latency_p50) MAX 9 FOR 90m UNTIL 2030-03-01T10:00:00Z");
    assert_means("SELECT cap_issues WHERE ino>0x10 AND ino<4k AND ino!=-1",
                 "SELECT cap_issues FROM mds WHERE ino > 16 AND ino < 4096 AND ino != -1");
}

TEST(latency_is_compared_in_milliseconds_unless_it_has_a_unit)
{
    assert_means("SELECT ops WHERE latency>50 AND Latency <= 0.25 AND size >= 4k AND errors > 0",
                 "SELECT ops FROM block WHERE latency > 50ms AND latency <= 250us AND "
                 "size >= 4096 AND errors > 0");
    assert_means("SELECT ops WHERE latency > 0 AND latency < 2s GROUP BY dname",
                 "SELECT ops FROM mds WHERE latency > 0 AND latency < 2s GROUP BY dname");
    assert_means("{\"select\": \"ops\", \"where\": {\"attribute\": \"latency\", \"op\": \">\", "
                 "\"value\": 0.5}}",
                 "SELECT ops FROM block WHERE latency > 500us");
    assert_refused("SELECT ops WHERE latency > slow", "position 28: latency is a duration", "2s");
    assert_refused("SELECT ops WHERE latency > -1", "position 28: latency is a duration", "2s");
    assert_refused("SELECT ops GROUP BY latency", "position 21: latency cannot be", "WHERE");
}

TEST(any_name_can_be_an_operand)
{
    assert_means(
        "SELECT ops WHERE dname='it\\'s \"a\\b\"\n\\x1B\xff \xc3\xa9' AND dname=limit",
        "SELECT ops FROM mds WHERE dname = \"it's \\\"a\\\\b\\\"\\x0a\\x1b\\xff \xc3\xa9\" "
        "AND dname = \"limit\"");
}

TEST(a_refusal_has_the_position_the_cause_and_the_choices)
{
    assert_refused("", "position 1: the query ends", "SELECT");
    assert_refused("SELECT FROM osd", "position 8: found \"FROM\"", "ops");
    assert_refused("SELECT ops latency", "position 12: found \"latency\"", "a comma");
    assert_refused("SELECT iops", "position 8: \"iops\" is not a value", "bandwidth");
    assert_refused("SELECT latency_p100", "position 8", "latency_p999");
    assert_refused("SELECT ops, OPS", "position 13: ops is repeated", "");
    assert_refused("SELECT ops FROM rgw", "position 17: \"rgw\" is not a source", "osd, mds");
    assert_refused("SELECT ops GROUP BY pool, dname", "position 27: \"dname\" is not", "rbd_image");
    assert_refused("SELECT read_bytes GROUP BY dname", "position 8", "ops, cap_issues, errors");
    assert_refused("SELECT cap_issues GROUP BY dname", "position 8: an MDS does not", "client_id");
    assert_refused("SELECT ops GROUP pool", "position 18", "BY");
    assert_refused("SELECT ops WHERE ino =~ 4", "position 22: \"=~\" is not a comp", "STARTSWITH");
    assert_refused("SELECT ops WHERE ino = root", "position 24: ino is a number", "0x1000");
    assert_refused("SELECT ops WHERE pool=a OR pool=b", "position 25: found \"OR\"", "AND");
    assert_refused("SELECT ops WHERE pool='a", "position 23: this quote is never closed", "");
    assert_refused("SELECT ops WHERE pool=\u201ca\u201d", "position 23", "straight quotes");
    assert_refused("SELECT ops LIMIT 0", "position 18: \"0\" is not a whole number", "from 1");
    assert_refused("SELECT ops LIMIT 1 LIMIT 2", "position 20: LIMIT is repeated", "");
    assert_refused("SELECT ops FOR ever", "position 16: \"ever\" is not a duration", "10s");
    assert_refused("SELECT ops UNTIL 2030-02-30T00:00Z", "position 18", "17:30");
    assert_refused("{\"select\": [\"ops\",]}", "position 19: bad JSON", "");
    assert_refused("{\"select\": [\"ops\", \"x\"]}", "select[1]: \"x\" is not a value", "latency");
    assert_refused("{\"select\": \"ops\", \"group\": 1}", "unknown member \"group\"", "group_by");
    assert_refused("{\"select\": \"ops\", \"where\": [1]}", "where[0]", "attribute, op and value");
}

TEST(a_time_of_day_is_the_next_one_in_local_time)
{
    const int64_t noon = 20000 * DAY + 12 * HOUR;
    int64_t wall = 0;

    assert_int_equal(setenv("TZ", "EET-2", 1), 0);
    tzset();
    assert_true(timeparse_time("14:30", noon, &wall));
    assert_int_equal(wall, noon + 30 * MINUTE);
    assert_true(timeparse_time("13:59:59", noon, &wall));
    assert_int_equal(wall, noon + DAY - SECOND);
    assert_true(timeparse_time("13:00Z", noon, &wall));
    assert_int_equal(wall, noon + HOUR);
    assert_true(timeparse_time("1970-01-02T00:00:01.000250+0000", noon, &wall));
    assert_int_equal(wall, DAY + SECOND + 250 * MICROSECOND);
    assert_false(timeparse_time("25:00", noon, &wall));
    assert_true(timeparse_date("1970-01-02", "Z", &wall) && wall == DAY);
    assert_true(timeparse_date("1970-01-02 02:00+02:00", "Z", &wall) && wall == DAY);
    assert_true(timeparse_date("1970-01-01T00:00:00.5Z", NULL, &wall) && wall == SECOND / 2);
    assert_false(timeparse_date("1970-01-02T00:00:00", NULL, &wall));
    assert_false(timeparse_date("2026-02-30", "Z", &wall));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_blueprints_examples_are_understood),
        cmocka_unit_test(case_blanks_and_order_do_not_matter),
        cmocka_unit_test(json_is_the_same_language),
        cmocka_unit_test(values_numbers_and_times_have_several_spellings),
        cmocka_unit_test(latency_is_compared_in_milliseconds_unless_it_has_a_unit),
        cmocka_unit_test(any_name_can_be_an_operand),
        cmocka_unit_test(a_refusal_has_the_position_the_cause_and_the_choices),
        cmocka_unit_test(a_time_of_day_is_the_next_one_in_local_time),
    };

    if (setlocale(LC_CTYPE, "C.UTF-8") == NULL)
        return 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
