#include "unit.h"

#include <math.h>

#include "collectors/ontap/poll/counter_math.h"

static const struct change NO_BASE = {.kind = CHANGE_ABSENT};

static struct change rise(uint64_t delta)
{
    return (struct change){.kind = CHANGE_KNOWN, .delta = delta};
}

/* Checks what a rate counter gives for samples 60 s apart. "?" is a poll without one. */
static void assert_rates(const char *samples, const char *expected)
{
    static const struct formula RATE = {.type = COUNTER_RATE};
    struct counter_history history = {0};
    struct buf rates = {0};
    struct span word;

    for (struct span rest = span_of(samples); span_next_word(&rest, &word);) {
        struct counter_value value = {.kind = VALUE_ABSENT};
        uint64_t sample = 0;
        if (span_to_u64(word, &sample))
            value = counter_value(&RATE, history_advance(&history, sample), NO_BASE, 60);
        else
            history_interrupt(&history);
        buf_add_text(&rates, rates.length > 0 ? " " : "");
        if (value.kind == VALUE_KNOWN)
            buf_format(&rates, "%g", value.number);
        else
            buf_add_char(&rates, '-');
    }
    assert_string_freed(buf_release(&rates), expected);
}

static void assert_value(struct counter_value value, double expected)
{
    assert_int_equal(value.kind, VALUE_KNOWN);
    assert_true(fabs(value.number - expected) <= 1e-12 * expected);
}

TEST(steps_to_and_from_zero_are_withheld)
{
    assert_rates("0 0 60 120 180", "- 0 - - 1");
    assert_rates("60 0 120 180", "- - - 1");
    assert_rates("600000 0 0 0 600240 600300 600360", "- - - 0 - - 1");
}

TEST(a_dip_of_any_length_ends_in_no_spike)
{
    assert_rates("600000 60 700000 700060", "- - - 1");
    assert_rates("600000 60 120 700000 700060", "- - - - 1");
    assert_rates("600000 60 120 180 240 600000 600060", "- - - 1 1 - 1");
}

TEST(so_does_a_dip_after_resets_or_within_a_dip_or_across_a_gap)
{
    assert_rates("9000000 60 600000 60 120 700000 700060", "- - - - - - 1");
    assert_rates("9000000 1 8000000 1 7000000 1 600000 60 120 700000", "- - - - - - - - - -");
    assert_rates("600000 6000 6060 60 120 6120 6180 700000 700060", "- - - - - - 1 - 1");
    assert_rates("600000 ? 60 120 700000 700060", "- - - 1 - 1");
}

TEST(a_reset_recovers_and_later_loses_one_interval)
{
    assert_rates("300 60 120 180 240 300 360", "- - - 1 1 - 1");
    assert_rates("18446744073709551555 18446744073709551615 59 119 179", "- 1 - - 1");
}

TEST(a_gap_costs_one_poll)
{
    assert_rates("60 ? 180 240", "- - - 1");
}

TEST(each_type_has_its_formula)
{
    const struct change counter = {CHANGE_KNOWN, 1000, 300};
    const double expected[] = {1000, 300, 5, 1.5, 150};

    for (enum counter_type type = COUNTER_RAW; type <= COUNTER_PERCENT; type++)
        assert_value(counter_value(&(struct formula){type}, counter, rise(200), 60),
                     expected[type]);
    assert_value(counter_value(&(struct formula){COUNTER_AVERAGE}, counter, rise(0), 60), 0);
    assert_value(counter_value(&(struct formula){COUNTER_RATE}, counter, NO_BASE, 0), 0);
}

TEST(only_a_raw_counter_needs_no_difference)
{
    const struct change first = {CHANGE_UNKNOWN, 7};
    const struct formula raw = {COUNTER_RAW};
    const struct formula average = {COUNTER_AVERAGE};

    assert_value(counter_value(&raw, first, NO_BASE, 60), 7);
    assert_int_equal(counter_value(&raw, (struct change){CHANGE_PARTIAL}, NO_BASE, 60).kind,
                     VALUE_WITHHELD);
    assert_int_equal(counter_value(&average, rise(1), first, 60).kind, VALUE_WITHHELD);
    assert_int_equal(counter_value(&average, rise(1), NO_BASE, 60).kind, VALUE_WITHHELD);
    assert_int_equal(counter_value(&average, rise(1), rise(1), -1).kind, VALUE_WITHHELD);
}

TEST(a_latency_needs_more_operations_than_the_threshold)
{
    const struct formula latency = {COUNTER_AVERAGE, true, 10};

    assert_value(counter_value(&latency, rise(600000), rise(600), 60), 0);
    assert_value(counter_value(&latency, rise(601000), rise(601), 60), 1000);
    assert_value(counter_queue_length(rise(600000), rise(600), 60, 1e-6), 0.01);
}

TEST(merging_weighs_latencies_by_their_operations)
{
    const struct formula latency = {COUNTER_AVERAGE, true, 10};
    const uint64_t members[][2] = {{5, 9000}, {1000, 100}, {3000, 500}, {8000, 0}};
    struct counter_value total = {0};

    for (size_t i = 0; i < COUNT_OF(members); i++)
        value_merge(
            &total,
            counter_value(&latency, rise(members[i][0] * members[i][1]), rise(members[i][0]), 60),
            COUNTER_AVERAGE);
    value_merge(&total, (struct counter_value){VALUE_ABSENT}, COUNTER_AVERAGE);
    assert_value(total, 400);
    value_merge(&total, (struct counter_value){VALUE_WITHHELD}, COUNTER_AVERAGE);
    value_merge(&total, (struct counter_value){VALUE_KNOWN, 1, 1}, COUNTER_AVERAGE);
    assert_int_equal(total.kind, VALUE_WITHHELD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_to_and_from_zero_are_withheld),
        cmocka_unit_test(a_dip_of_any_length_ends_in_no_spike),
        cmocka_unit_test(so_does_a_dip_after_resets_or_within_a_dip_or_across_a_gap),
        cmocka_unit_test(a_reset_recovers_and_later_loses_one_interval),
        cmocka_unit_test(a_gap_costs_one_poll),
        cmocka_unit_test(each_type_has_its_formula),
        cmocka_unit_test(only_a_raw_counter_needs_no_difference),
        cmocka_unit_test(a_latency_needs_more_operations_than_the_threshold),
        cmocka_unit_test(merging_weighs_latencies_by_their_operations),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
