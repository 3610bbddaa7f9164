#include "unit.h"

#include "pipeline/schedule.h"

#define START (1700000040 * SECOND)

/* A schedule under a clock that the test moves. */
struct fixture {
    struct schedule schedule;
    struct instant now;
    struct tick tick;
    uint64_t late;
};

static struct fixture start_at(int64_t wall, int64_t interval)
{
    struct fixture fixture = {.now = {.wall = wall, .mono = HOUR}};

    fixture.tick = schedule_start(&fixture.schedule, interval, fixture.now);
    return fixture;
}

static bool wake(struct fixture *fixture, int64_t delay)
{
    const int64_t wait = fixture->schedule.due - fixture->now.mono + delay;

    fixture->now.mono += wait;
    fixture->now.wall += wait;
    return schedule_next(&fixture->schedule, fixture->now, &fixture->tick, &fixture->late);
}

TEST(timestamps_are_aligned_and_do_not_drift)
{
    struct fixture fixture = start_at(START + 3300 * MILLISECOND, 10 * SECOND);

    assert_true(fixture.tick.priming);
    for (int64_t i = 1; i <= 1000; i++) {
        assert_true(wake(&fixture, 7 * MILLISECOND));
        assert_false(fixture.tick.priming);
        assert_int_equal(fixture.tick.timestamp, START + i * 10 * SECOND);
        assert_int_equal(fixture.now.wall - fixture.tick.timestamp, 7 * MILLISECOND);
    }
    assert_int_equal(fixture.late, 0);
}

TEST(the_first_interval_is_never_a_sliver)
{
    struct fixture fixture = start_at(START + 990 * MILLISECOND, SECOND);

    assert_true(wake(&fixture, 0));
    assert_int_equal(fixture.tick.timestamp, START + 2 * SECOND);
}

TEST(a_clock_step_costs_neither_alignment_nor_rates)
{
    static const int64_t STEPS[] = {16 * SECOND, -HOUR, 3 * DAY, 16400 * MILLISECOND,
                                    -HOUR - 300 * MILLISECOND};

    for (size_t i = 0; i < COUNT_OF(STEPS); i++) {
        struct fixture fixture = start_at(START, SECOND);
        fixture.now.wall += STEPS[i];
        assert_true(wake(&fixture, 0));
        assert_int_equal(fixture.tick.mono, HOUR + SECOND);
        assert_int_equal(fixture.tick.timestamp, (START + SECOND + STEPS[i]) / SECOND * SECOND);
        const int64_t timestamp = fixture.tick.timestamp;
        assert_true(wake(&fixture, 0));
        assert_int_equal(fixture.tick.timestamp, timestamp + SECOND);
        assert_int_equal(fixture.now.wall, fixture.tick.timestamp);
        assert_int_equal(fixture.late, 0);
    }
}

TEST(a_small_step_back_repeats_no_timestamp)
{
    struct fixture fixture = start_at(START, SECOND);

    assert_true(wake(&fixture, 0));
    fixture.now.wall -= 500 * MILLISECOND;
    assert_false(wake(&fixture, 0));
    assert_true(wake(&fixture, 0));
    assert_int_equal(fixture.tick.timestamp, START + 2 * SECOND);
}

TEST(a_slewed_clock_skips_no_timestamp)
{
    struct fixture fixture = start_at(START, SECOND);

    for (int64_t i = 1; i <= 100; i++) {
        fixture.now.wall -= 500 * MICROSECOND;
        assert_true(wake(&fixture, 0));
        assert_int_equal(fixture.tick.timestamp, START + i * SECOND);
    }
}

TEST(missed_samples_are_counted_and_not_made_up)
{
    struct fixture fixture = start_at(START, SECOND);

    assert_true(wake(&fixture, 3200 * MILLISECOND));
    assert_int_equal(fixture.tick.timestamp, START + 4 * SECOND);
    assert_int_equal(fixture.late, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timestamps_are_aligned_and_do_not_drift),
        cmocka_unit_test(the_first_interval_is_never_a_sliver),
        cmocka_unit_test(a_clock_step_costs_neither_alignment_nor_rates),
        cmocka_unit_test(a_small_step_back_repeats_no_timestamp),
        cmocka_unit_test(a_slewed_clock_skips_no_timestamp),
        cmocka_unit_test(missed_samples_are_counted_and_not_made_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
