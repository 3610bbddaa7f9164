/* The probe engine and its results, fed with synthetic OSD ops. */
#include "unit.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "probe/engine/engine.h"
#include "probe/source/ceph/osd.h"

static struct query query;
static struct engine *engine;
static struct result result;

static int finish(void **state)
{
    (void)state;
    engine_free(engine);
    engine = NULL;
    query_free(&query);
    result_free(&result);
    return 0;
}

static void start(const char *text)
{
    struct error error;

    finish(NULL);
    assert_true(query_parse(&query, span_of(text), &error));
    engine = engine_new(&query, NULL, &error);
    assert_non_null(engine);
}

static void offer(const char *object, int count, uint64_t bytes, int64_t latency)
{
    const struct osd_detail detail = {.object = span_of(object)};
    const struct event event = {
        .ops = 1, .write_bytes = bytes, .latency = latency, .detail = &detail};

    for (int i = 0; i < count; i++)
        assert_true(engine_offer(engine, &event));
}

static void offer_unique_keys(int first, int count)
{
    char name[32];

    for (int i = first; i < first + count; i++) {
        snprintf(name, sizeof name, "unique%d", i);
        offer(name, 1, 0, 0);
    }
}

/* Ends an interval of two seconds. */
static void end_interval(void)
{
    result_free(&result);
    result.start = DAY;
    result.duration = 2 * SECOND;
    query_copy(&result.query, &query);
    engine_get_result(engine, &result);
    engine_restart(engine, result.duration);
}

/* Each row as "KEY=VALUE,VALUE ". */
static char *rows_of(const struct result *some)
{
    struct buf text = {0};

    for (const struct row *row = some->rows; row != NULL && row < some->rows + some->count; row++) {
        buf_add_text(&text, row->keys[0] != NULL ? row->keys[0] : "");
        for (size_t i = 0; i < some->query.value_count; i++)
            buf_format(&text, "%c%g", i == 0 ? '=' : ',',
                       result_value(some, row, &some->query.values[i]));
        buf_add_char(&text, ' ');
    }
    return buf_release(&text);
}

#define assert_rows(text)                            \
    do {                                             \
        end_interval();                              \
        assert_string_freed(rows_of(&result), text); \
    } while (0)

TEST(rows_are_summed_sorted_and_limited)
{
    start("SELECT ops, bandwidth, latency, latency_max GROUP BY object_id SORT BY write_bytes "
          "LIMIT 2");
    offer("small", 9, 1, 0);
    offer("big", 1, 700, 4 * MILLISECOND);
    offer("big", 3, 100, 0);
    offer("untimed", 1, 50, LATENCY_UNKNOWN);
    offer("", 2, 9000, 0);
    assert_rows("big=4,500,1,4 untimed=1,25,nan,nan ");
    assert_int_equal(result.events, 16);
    assert_int_equal(result.ungrouped, 2);
    assert_int_equal(result.groups, 3);
    assert_true(result.error_bound == 0);
    assert_rows("");
}

TEST(conditions_filter)
{
    static const char *const CASES[][2] = {
        {"= ab", "ab=1 "},
        {"!= ab", "a=1 abc=1 b=1 "},
        {"< ab", "a=1 "},
        {"> ab", "abc=1 b=1 "},
        {"<= ab", "a=1 ab=1 "},
        {">= ab", "ab=1 abc=1 b=1 "},
        {"STARTSWITH ab", "ab=1 abc=1 "},
        {"> a AND object_id < b", "ab=1 abc=1 "},
    };
    static const char *const OBJECTS[] = {"b", "abc", "ab", "a", ""};

    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        char *text = xformat("SELECT ops GROUP BY object_id WHERE object_id %s", CASES[i][0]);
        start(text);
        free(text);
        for (size_t j = 0; j < COUNT_OF(OBJECTS); j++)
            offer(OBJECTS[j], 1, 0, 0);
        assert_rows(CASES[i][1]);
        assert_int_equal(result.ungrouped, 0);
    }
}

TEST(a_condition_on_latency_leaves_out_fast_and_untimed_events)
{
    start("SELECT ops WHERE latency > 50 GROUP BY object_id");
    offer("fast", 9, 0, 50 * MILLISECOND);
    offer("slow", 2, 0, 50 * MILLISECOND + 1);
    offer("untimed", 1, 0, LATENCY_UNKNOWN);
    assert_rows("slow=2 ");
}

TEST(errors_are_known_only_where_outcomes_are)
{
    static const char *const OBJECTS[] = {
        [OUTCOME_UNKNOWN] = "unknown", [OUTCOME_SUCCEEDED] = "good", [OUTCOME_FAILED] = "bad"};

    start("SELECT ops GROUP BY object_id");
    assert_true(value_parse(span_of("errors"), &query.values[0]));
    query.sort = query.values[0];
    for (enum outcome outcome = OUTCOME_UNKNOWN; outcome <= OUTCOME_FAILED; outcome++) {
        const struct osd_detail detail = {.object = span_of(OBJECTS[outcome])};
        engine_offer(engine, &(struct event){.ops = 1, .outcome = outcome, .detail = &detail});
    }
    assert_rows("bad=1 good=0 unknown=nan ");
}

TEST(stuck_requests_are_summed_and_the_oldest_are_kept)
{
    struct stuck_list list = {0};
    struct strlist lines = {0};

    for (int64_t pid = 1; pid <= STUCK_LIST_LIMIT + 2; pid++)
        stuck_list_add(&list, &(struct stuck_request){.device = "sda",
                                                      .owner = "dd",
                                                      .op = "write",
                                                      .pid = pid,
                                                      .count = 2,
                                                      .age = 3 * SECOND + pid});
    stuck_list_add(&list, &(struct stuck_request){.device = "sda",
                                                  .owner = "dd",
                                                  .op = "write",
                                                  .pid = 50,
                                                  .count = 1,
                                                  .age = 9 * SECOND});
    stuck_list_add(&list,
                   &(struct stuck_request){
                       .device = "sdb", .count = 1, .age = 5 * SECOND, .age_is_minimum = true});
    stuck_list_describe(&list, &lines);
    assert_int_equal(lines.count, STUCK_LIST_LIMIT + 1);
    assert_string_equal(lines.items[0],
                        "in flight for 9.0 s on sda: 3 write requests from dd (pid 50)");
    assert_string_equal(lines.items[1],
                        "in flight for at least 5.0 s on sdb: 1 request from an unknown owner");
    assert_contains(lines.items[STUCK_LIST_LIMIT - 1], "(pid 4)");
    assert_string_equal(lines.items[STUCK_LIST_LIMIT], "in flight for over 2s: 6 more");
    strlist_free(&lines);
    stuck_list_free(&list);
}

TEST(percentiles_are_within_a_sixteenth)
{
    static const double EXACT[] = {5, 9.9, 9.99};

    start("SELECT latency_p50, latency_p99, latency_p999 FROM osd");
    for (int64_t i = 1; i <= 10000; i++)
        offer("a", 1, 0, i * MICROSECOND);
    end_interval();
    for (size_t i = 0; i < COUNT_OF(EXACT); i++)
        assert_true(fabs(result_value(&result, result.rows, &query.values[i]) - EXACT[i]) <=
                    EXACT[i] / 16);
    offer("a", 1, 0, HOUR);
    assert_rows("=3.6e+06,3.6e+06,3.6e+06 ");
}

TEST(sampling_scales_and_follows_no_rhythm)
{
    start("SELECT ops GROUP BY object_id SAMPLE 2");
    for (int i = 0; i < 10000; i++) {
        offer("even", 1, 0, 0);
        offer("odd", 1, 0, 0);
    }
    end_interval();
    assert_int_equal(result.count, 2);
    assert_int_equal(result.rows[0].counters.ops + result.rows[1].counters.ops, 20000);
    assert_in_range(result.rows[1].counters.ops, 9000, 10000);
}

TEST(max_counts_the_events_that_match)
{
    start("SELECT ops WHERE object_id = a MAX 5");
    offer("b", 9, 0, 0);
    offer("a", 3, 0, 0);
    assert_rows("=3 ");
    offer("a", 9, 0, 0);
    assert_true(engine_is_full(engine));
    assert_rows("=2 ");
}

TEST(a_moving_average_remembers_and_then_forgets)
{
    start("SELECT ops GROUP BY object_id SORT BY movingAverage(ops)");
    offer("old", 100, 0, 0);
    assert_rows("old=100 ");
    assert_true(result.rows[0].average == 50);
    offer("new", 60, 0, 0);
    assert_rows("old=0 new=60 ");
    offer("new", 60, 0, 0);
    assert_rows("new=60 old=0 ");
    for (int i = 0; i < 30; i++)
        end_interval();
    assert_rows("");

    start("SELECT latency GROUP BY object_id SORT BY movingAverage(latency)");
    offer("a", 4, 0, 10 * MILLISECOND);
    end_interval();
    offer("a", 1, 0, 2 * MILLISECOND);
    offer("b", 1, 0, 7 * MILLISECOND);
    assert_rows("a=2 b=7 ");
    assert_true(result.rows[0].average == 8);
}

TEST(a_newcomer_rises_in_a_full_table_within_the_bound)
{
    start("SELECT ops GROUP BY object_id LIMIT 2");
    offer("early", 100, 0, 0);
    offer_unique_keys(0, 200000);
    for (int i = 0; i < 200; i++) {
        offer("late", 1, 0, 0);
        offer_unique_keys(200000 + i * 1000, 1000);
    }
    end_interval();
    assert_string_equal(result.rows[0].keys[0], "late");
    assert_in_range(200 - result.rows[0].counters.ops, 0, (uint64_t)result.rows[0].error);
    assert_string_equal(result.rows[1].keys[0], "early");
    assert_int_equal(result.rows[1].counters.ops, 100);
    assert_true(result.rows[1].error == 0);
    assert_in_range((uint64_t)result.error_bound, 1, 20);
    assert_in_range(result.groups, 20000, 70000);
}

TEST(a_result_survives_json_and_is_safe_to_show)
{
    struct result copy;
    struct error error;
    struct buf text = {0};

    start("SELECT ops, latency_p50 GROUP BY object_id, rgw_object");
    offer("\033[2J", 12, 0, MILLISECOND);
    offer("b", 1, 0, LATENCY_UNKNOWN);
    end_interval();
    result.coverage.share = 0.99999;
    strlist_add(&result.notes, "a\nb");
    stuck_list_add(
        &result.stuck,
        &(struct stuck_request){.device = "osd.1", .owner = "\a", .count = 1, .age = 3 * SECOND});
    json_t *json = result_to_json(&result, RESULT_MERGEABLE);
    assert_true(result_from_json(&copy, json, &error));
    result_print(&copy, &text);
    assert_string_freed(buf_release(&text), "object_id  rgw_object  ops  latency_p50\n"
                                            "\\x1b[2J    -            12      1.00 ms\n"
                                            "b          -             1            -\n"
                                            "\nduration 2.0 s, events 13, coverage 99.9 %\n"
                                            "in flight for 3.0 s on osd.1: 1 request from \\x07\n"
                                            "note: a\\x0ab\n");
    result_free(&copy);
    json_decref(json);

    json = result_to_json(&result, RESULT_PLAIN);
    assert_false(result_from_json(&copy, json, &error));
    result_free(&copy);
    json_decref(json);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_summed_sorted_and_limited),
        cmocka_unit_test(conditions_filter),
        cmocka_unit_test(a_condition_on_latency_leaves_out_fast_and_untimed_events),
        cmocka_unit_test(errors_are_known_only_where_outcomes_are),
        cmocka_unit_test(stuck_requests_are_summed_and_the_oldest_are_kept),
        cmocka_unit_test(percentiles_are_within_a_sixteenth),
        cmocka_unit_test(sampling_scales_and_follows_no_rhythm),
        cmocka_unit_test(max_counts_the_events_that_match),
        cmocka_unit_test(a_moving_average_remembers_and_then_forgets),
        cmocka_unit_test(a_newcomer_rises_in_a_full_table_within_the_bound),
        cmocka_unit_test(a_result_survives_json_and_is_safe_to_show),
    };

    return cmocka_run_group_tests(tests, NULL, finish);
}
