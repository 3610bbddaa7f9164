/* Narrowing down, against an endpoint that fails whatever holds a line marked "bad". */
#include "unit.h"

#include "send/bisect.h"

struct outcome {
    size_t requests;
    size_t delivered;
    size_t points[PART_CONDEMNED + 1];
};

/*
 * Every `every`th line is bad. `accepted` is what the endpoint has taken since its first refusal.
 */
static struct outcome bisect(size_t lines, size_t every, enum action action, uint64_t accepted,
                             size_t ceiling)
{
    struct outcome outcome = {0};
    struct bisection bisection;
    struct buf text = {0};

    for (size_t i = 0; i < lines; i++)
        buf_format(&text, "%s v=%zu 1\n", i % every == 0 ? "bad" : "good", i);
    bisect_start(&bisection, buf_span(&text), lines, 0, accepted);
    for (const struct part *part; (part = bisect_next(&bisection, ceiling, accepted)) != NULL;) {
        const bool bad = span_contains(part->text, "bad");
        assert_true(part->text.length <= ceiling);
        outcome.requests++;
        outcome.delivered += bad ? 0 : part->points;
        accepted += bad ? 0 : 1;
        bisect_learn(&bisection, (struct verdict){bad ? action : ACTION_DONE}, "why", accepted);
    }
    for (size_t i = 0; i < bisection.count; i++)
        outcome.points[bisection.parts[i].state] += bisection.parts[i].points;
    bisect_free(&bisection);
    buf_free(&text);
    return outcome;
}

TEST(a_refused_line_costs_only_itself)
{
    const struct outcome outcome = bisect(20000, 100, ACTION_SPLIT, 1, SIZE_MAX);

    assert_int_equal(outcome.points[PART_CONDEMNED], 200);
    assert_int_equal(outcome.delivered, 20000 - 200);
}

TEST(good_lines_among_the_bad_raise_the_limit_only_so_far)
{
    const struct outcome outcome = bisect(200000, 700, ACTION_SPLIT, 1, 20000);
    const struct outcome dense = bisect(200000, 150, ACTION_SPLIT, 1, 2000);

    assert_int_equal(outcome.delivered, 200000 - 286);
    assert_true(dense.points[PART_CONDEMNED] > 1334);
    assert_true(dense.requests < 3 * (size_t)BISECT_HIGHEST_LIMIT);
}

TEST(nothing_is_condemned_while_nothing_is_accepted)
{
    const struct outcome outcome = bisect(4096, 1, ACTION_SPLIT, 0, SIZE_MAX);

    assert_int_equal(outcome.points[PART_DOUBTFUL], 4096);
    assert_int_equal(outcome.requests, 1 + 2 * 12);
}

TEST(a_file_of_bad_lines_takes_a_bounded_number_of_requests)
{
    const struct outcome outcome = bisect(50000, 1, ACTION_SPLIT, 1, SIZE_MAX);

    assert_int_equal(outcome.points[PART_CONDEMNED], 50000);
    assert_in_range(outcome.requests, BISECT_FAILURE_LIMIT, BISECT_FAILURE_LIMIT + 2);
}

TEST(a_server_error_condemns_nothing)
{
    const struct outcome outcome = bisect(1000, 500, ACTION_RETRY, 1, SIZE_MAX);

    assert_int_equal(outcome.points[PART_FAILED], 2);
    assert_int_equal(outcome.delivered, 998);
}

TEST(splitting_for_size_does_not_use_up_the_limit)
{
    const struct outcome outcome = bisect(50000, 50000, ACTION_SHRINK, 0, 500);

    assert_true(outcome.requests > 2 * (size_t)BISECT_FAILURE_LIMIT);
    assert_int_equal(outcome.points[PART_CONDEMNED], 1);
    assert_int_equal(outcome.delivered, 49999);
}

TEST(a_part_that_is_still_to_be_split_is_not_rejected)
{
    struct bisection bisection;

    bisect_start(&bisection, span_of("a v=1 1\nb v=1 1\n"), 2, 0, 1);
    const struct part *part = bisect_next(&bisection, SIZE_MAX, 1);
    bisect_learn(&bisection, (struct verdict){ACTION_SPLIT}, "why", 1);
    assert_int_equal(part->state, PART_CONDEMNED);
    assert_false(bisect_rejects(&bisection, part));
    bisect_free(&bisection);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refused_line_costs_only_itself),
        cmocka_unit_test(good_lines_among_the_bad_raise_the_limit_only_so_far),
        cmocka_unit_test(nothing_is_condemned_while_nothing_is_accepted),
        cmocka_unit_test(a_file_of_bad_lines_takes_a_bounded_number_of_requests),
        cmocka_unit_test(a_server_error_condemns_nothing),
        cmocka_unit_test(splitting_for_size_does_not_use_up_the_limit),
        cmocka_unit_test(a_part_that_is_still_to_be_split_is_not_rejected),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
