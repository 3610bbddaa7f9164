#include "unit.h"

#include "pipeline/schedule.h"

#define START (1700000040 * SECOND)

/* A schedule under a clock that the test moves. */
struct bench {
    struct schedule schedule;
    struct instant now;
    struct tick tick;
    uint64_t late;
};

static struct bench start_at(int64_t wall, int64_t interval)
{
    struct bench bench = {.now = {.wall = wall, .mono = HOUR}};

    bench.tick = schedule_start(&bench.schedule, interval, bench.now);
    return bench;
}

static bool wake(struct bench *bench, int64_t delay)
{
    const int64_t wait = bench->schedule.due - bench->now.mono + delay;

    bench->now.mono += wait;
    bench->now.wall += wait;
    return schedule_next(&bench->schedule, bench->now, &bench->tick, &bench->late);
}

TEST(stamps_are_aligned_and_do_not_drift)
{
    struct bench bench = start_at(START + 3300 * MILLISECOND, 10 * SECOND);

    assert_true(bench.tick.priming);
    for (int64_t i = 1; i <= 1000; i++) {
        assert_true(wake(&bench, 7 * MILLISECOND));
        assert_false(bench.tick.priming);
        assert_int_equal(bench.tick.timestamp, START + i * 10 * SECOND);
        assert_int_equal(bench.now.wall - bench.tick.timestamp, 7 * MILLISECOND);
    }
    assert_int_equal(bench.late, 0);
}

TEST(the_first_interval_is_never_a_sliver)
{
    struct bench bench = start_at(START + 990 * MILLISECOND, SECOND);

    assert_true(wake(&bench, 0));
    assert_int_equal(bench.tick.timestamp, START + 2 * SECOND);
}

TEST(a_clock_step_costs_neither_alignment_nor_rates)
{
    static const int64_t STEPS[] = {16 * SECOND, -HOUR, 3 * DAY, 16400 * MILLISECOND,
                                    -HOUR - 300 * MILLISECOND};

    for (size_t i = 0; i < COUNT_OF(STEPS); i++) {
        struct bench bench = start_at(START, SECOND);
        bench.now.wall += STEPS[i];
        assert_true(wake(&bench, 0));
        assert_int_equal(bench.tick.mono, HOUR + SECOND);
        assert_int_equal(bench.tick.timestamp, (START + SECOND + STEPS[i]) / SECOND * SECOND);
        const int64_t timestamp = bench.tick.timestamp;
        assert_true(wake(&bench, 0));
        assert_int_equal(bench.tick.timestamp, timestamp + SECOND);
        assert_int_equal(bench.now.wall, bench.tick.timestamp);
        assert_int_equal(bench.late, 0);
    }
}

TEST(a_small_step_back_repeats_no_stamp)
{
    struct bench bench = start_at(START, SECOND);

    assert_true(wake(&bench, 0));
    bench.now.wall -= 500 * MILLISECOND;
    assert_false(wake(&bench, 0));
    assert_true(wake(&bench, 0));
    assert_int_equal(bench.tick.timestamp, START + 2 * SECOND);
}

TEST(a_slewed_clock_skips_no_stamp)
{
    struct bench bench = start_at(START, SECOND);

    for (int64_t i = 1; i <= 100; i++) {
        bench.now.wall -= 500 * MICROSECOND;
        assert_true(wake(&bench, 0));
        assert_int_equal(bench.tick.timestamp, START + i * SECOND);
    }
}

TEST(missed_samples_are_counted_and_not_made_up)
{
    struct bench bench = start_at(START, SECOND);

    assert_true(wake(&bench, 3200 * MILLISECOND));
    assert_int_equal(bench.tick.timestamp, START + 4 * SECOND);
    assert_int_equal(bench.late, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stamps_are_aligned_and_do_not_drift),
        cmocka_unit_test(the_first_interval_is_never_a_sliver),
        cmocka_unit_test(a_clock_step_costs_neither_alignment_nor_rates),
        cmocka_unit_test(a_small_step_back_repeats_no_stamp),
        cmocka_unit_test(a_slewed_clock_skips_no_stamp),
        cmocka_unit_test(missed_samples_are_counted_and_not_made_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
