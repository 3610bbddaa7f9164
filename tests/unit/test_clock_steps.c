#include "unit.h"

#include "base/clock.h"
#include "spool/clock_steps.h"

#define BOOT (1700000000 * SECOND)

/* Lets `wait` pass with the wall clock `error` off the true time, looking at it each second. */
static void run(struct clock_steps *steps, int64_t wait, int64_t error)
{
    for (const int64_t end = steps->now + wait; steps->now < end;)
        clock_steps_observe(steps, BOOT + steps->now + SECOND + error, steps->now + SECOND);
}

TEST(ages_follow_real_time_across_any_step)
{
    static const int64_t STEPS[] = {3 * DAY, -3 * DAY, 5 * HOUR, -5 * HOUR, 3650 * DAY};

    for (size_t i = 0; i < COUNT_OF(STEPS); i++) {
        struct clock_steps steps = {0};
        run(&steps, HOUR, 0);
        run(&steps, MINUTE, STEPS[i]);
        assert_int_equal(clock_steps_age(&steps, BOOT + HOUR - MINUTE), 2 * MINUTE);
        assert_int_equal(clock_steps_age(&steps, BOOT + HOUR + STEPS[i]), MINUTE);
        run(&steps, MINUTE, 0);
        assert_int_equal(clock_steps_age(&steps, BOOT + HOUR - MINUTE), 3 * MINUTE);
        assert_int_equal(clock_steps_age(&steps, BOOT + HOUR + STEPS[i]), 2 * MINUTE);
    }
}

TEST(a_time_that_occurred_twice_gets_the_smaller_age)
{
    struct clock_steps steps = {0};

    run(&steps, HOUR, 0);
    run(&steps, 20 * MINUTE, -30 * MINUTE);
    assert_int_equal(clock_steps_age(&steps, BOOT + 40 * MINUTE), 10 * MINUTE);
    assert_int_equal(clock_steps_age(&steps, BOOT + 55 * MINUTE), 25 * MINUTE);
}

TEST(a_clock_that_was_wrong_at_boot_does_not_age_older_files)
{
    static const int64_t ERRORS[] = {3 * DAY, -3650 * DAY};

    for (size_t i = 0; i < COUNT_OF(ERRORS); i++) {
        struct clock_steps steps = {0};
        run(&steps, MINUTE, ERRORS[i]);
        run(&steps, MINUTE, 0);
        assert_int_equal(clock_steps_age(&steps, BOOT - HOUR), HOUR + 2 * MINUTE);
    }
}

TEST(many_steps_take_bounded_space)
{
    struct clock_steps steps = {0};

    for (int64_t i = 0; i < 100; i++)
        run(&steps, MINUTE, i * DAY);
    assert_int_equal(steps.count, CLOCK_PERIOD_LIMIT);
    assert_int_equal(clock_steps_age(&steps, BOOT + 90 * (DAY + MINUTE)), 10 * MINUTE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ages_follow_real_time_across_any_step),
        cmocka_unit_test(a_time_that_occurred_twice_gets_the_smaller_age),
        cmocka_unit_test(a_clock_that_was_wrong_at_boot_does_not_age_older_files),
        cmocka_unit_test(many_steps_take_bounded_space),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
