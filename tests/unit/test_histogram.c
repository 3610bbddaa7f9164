#include "unit.h"

#include <math.h>

#include "base/clock.h"
#include "collectors/trace/histogram.h"

static const struct time_histogram EMPTY;

static void every_time_is_reported_within_a_sixteenth(void **state)
{
    (void)state;
    for (uint64_t time = 256; time < 9 * (uint64_t)MINUTE; time += time / 300 + 1) {
        struct time_histogram histogram = {0};
        struct histogram_gain gain;

        histogram.counts[bucket_of(time)] = 1;
        histogram_subtract(&gain, &histogram, &EMPTY);
        const double reported = histogram_percentile(&gain, 500) * MILLISECOND;
        assert_true(fabs(reported / (double)time - 1) < 0.0625);
    }
}

static void the_ends_take_whatever_is_beyond_them(void **state)
{
    (void)state;
    assert_int_equal(bucket_of(0), 0);
    for (unsigned bits = 40; bits < 64; bits++)
        assert_int_equal(bucket_of(UINT64_C(1) << bits), BUCKET_COUNT - 1);
    assert_int_equal(bucket_of(UINT64_MAX), BUCKET_COUNT - 1);
}

static void a_percentile_is_of_the_gain_even_if_a_count_wraps(void **state)
{
    struct time_histogram before = {0};
    struct histogram_gain gain;

    (void)state;
    before.counts[bucket_of(MILLISECOND)] = UINT32_MAX - 5;
    before.counts[bucket_of(MINUTE)] = 7;
    struct time_histogram now = before;
    histogram_subtract(&gain, &now, &before);
    assert_true(isnan(histogram_percentile(&gain, 1000)));

    now.counts[bucket_of(MILLISECOND)] += 990;
    now.counts[bucket_of(SECOND)] += 10;
    histogram_subtract(&gain, &now, &before);
    assert_int_equal(gain.total, 1000);
    assert_true(fabs(histogram_percentile(&gain, 990) - 1) < 0.0625);
    assert_true(fabs(histogram_percentile(&gain, 991) - 1000) < 62.5);
    assert_true(fabs(histogram_percentile(&gain, 1000) - 1000) < 62.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_time_is_reported_within_a_sixteenth),
        cmocka_unit_test(the_ends_take_whatever_is_beyond_them),
        cmocka_unit_test(a_percentile_is_of_the_gain_even_if_a_count_wraps),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
