#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail

#include "base/random.h"
#include "line/encode.h"
#include "line/parse.h"
#include "pipeline/sink/rollup.h"

struct fixture {
    struct sink sink;
    struct buf got[LINES_ROLLUP + 1];
    struct rollup *rollup;
};

static void write_lines(struct sink *sink, enum lines_kind kind, struct span text, size_t points)
{
    size_t lines = 0;

    buf_add_span(&CONTAINER_OF(sink, struct fixture, sink)->got[kind], text);
    for (struct span line; span_next(&text, '\n', &line);)
        lines++;
    assert_int_equal(lines, points);
}

static int set_up(void **state)
{
    struct fixture *fixture = xcalloc(1, sizeof *fixture);

    fixture->sink.write_lines = write_lines;
    fixture->rollup = rollup_new(&fixture->sink);
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;

    rollup_free(fixture->rollup);
    for (size_t kind = 0; kind < COUNT_OF(fixture->got); kind++)
        buf_free(&fixture->got[kind]);
    free(fixture);
    return 0;
}

static void feed(struct fixture *fixture, enum lines_kind kind, const char *point, int64_t second)
{
    struct sink *sink = rollup_sink(fixture->rollup);
    struct buf line = {0};

    buf_add_text(&line, point);
    line_add_timestamp(&line, second * SECOND);
    sink->write_lines(sink, kind, buf_span(&line), 1);
    buf_free(&line);
}

static void collect(struct fixture *fixture, const char *point, int64_t second)
{
    feed(fixture, LINES_COLLECTED, point, second);
}

static void expect(struct fixture *fixture, const char *rollups)
{
    assert_string_equal(buf_text(&fixture->got[LINES_ROLLUP]), rollups);
    fixture->got[LINES_ROLLUP].length = 0;
}

static void restart(struct fixture *fixture)
{
    struct buf saved = {0};

    rollup_save(fixture->rollup, &saved);
    rollup_free(fixture->rollup);
    fixture->rollup = rollup_new(&fixture->sink);
    assert_true(rollup_restore(fixture->rollup, buf_span(&saved)));
    buf_free(&saved);
}

static void a_minute_is_sent_when_the_next_begins(void **state)
{
    collect(*state, "m,t=a\\ b x=-1,y\\ z=0.5", 60);
    collect(*state, "m,t=a\\ b new=7,x=-4", 119);
    expect(*state, "");
    collect(*state, "m,t=a\\ b x=9", 120);
    expect(*state, "m,t=a\\ b mean_x=-2.5,max_x=-1,mean_y\\ z=0.5,max_y\\ z=0.5,"
                   "mean_new=7,max_new=7 60000000000\n");
    collect(*state, "m,t=a\\ b x=1", 180);
    expect(*state, "m,t=a\\ b mean_x=9,max_x=9 120000000000\n");
}

static void everything_passes_and_forwarded_lines_are_not_rolled_up(void **state)
{
    struct fixture *fixture = *state;

    feed(fixture, LINES_FORWARDED, "other x=1", 1);
    collect(fixture, "text s=\"a b\"", 2);
    rollup_drain(fixture->rollup);
    assert_string_equal(buf_text(&fixture->got[LINES_FORWARDED]), "other x=1 1000000000\n");
    assert_string_equal(buf_text(&fixture->got[LINES_COLLECTED]), "text s=\"a b\" 2000000000\n");
    expect(fixture, "");
}

static void types_are_the_databases_and_survive_a_restart(void **state)
{
    collect(*state, "m i=9007199254740993i,b=T,s=\"x\",f=1e20", 60);
    restart(*state);
    collect(*state, "m i=-9007199254740992i,b=false,f=3e20", 61);
    collect(*state, "m f=5i", 62);
    collect(*state, "m f=0", 120);
    expect(*state, "m mean_i=0,max_i=9007199254740993i,max_b=true,mean_f=2e+20,max_f=3e+20 "
                   "60000000000\n");
}

static void a_repeated_timestamp_counts_once(void **state)
{
    collect(*state, "m x=1", 60);
    collect(*state, "m x=4", 61);
    restart(*state);
    collect(*state, "m x=4,y=2", 61);
    collect(*state, "m x=0", 120);
    expect(*state, "m mean_x=2.5,max_x=4,mean_y=2,max_y=2 60000000000\n");
}

static void a_clock_that_steps_back_overwrites_no_whole_minute(void **state)
{
    collect(*state, "m x=1", 60);
    collect(*state, "m x=2", 120);
    expect(*state, "m mean_x=1,max_x=1 60000000000\n");
    collect(*state, "m x=3", 119);
    collect(*state, "m x=4", 120);
    collect(*state, "m x=5", 180);
    expect(*state, "m mean_x=2,max_x=2 120000000000\nm mean_x=4,max_x=4 120000000000\n");
}

static void a_quiet_series_is_sent_and_then_forgotten(void **state)
{
    struct fixture *fixture = *state;

    collect(fixture, "m x=1", 60);
    rollup_sweep(fixture->rollup, 80 * SECOND);
    rollup_sweep(fixture->rollup, 100 * SECOND);
    expect(fixture, "");
    rollup_sweep(fixture->rollup, 120 * SECOND);
    expect(fixture, "m mean_x=1,max_x=1 60000000000\n");
    collect(fixture, "m x=3", 90);
    for (int64_t now = 140 * SECOND; now < 6 * MINUTE; now += ROLLUP_SWEEP_INTERVAL)
        rollup_sweep(fixture->rollup, now);
    expect(fixture, "m mean_x=2,max_x=3 60000000000\n");
    /* A series that was still remembered would merge this point into the same minute. */
    collect(fixture, "m x=5", 100);
    rollup_drain(fixture->rollup);
    expect(fixture, "m mean_x=5,max_x=5 60000000000\n");
}

static void numbers_are_read_as_strtod_reads_them(void **state)
{
    struct fixture *fixture = *state;

    for (int64_t minute = 1; minute < 5000; minute++) {
        char point[4 + LINE_NUMBER_SIZE] = "m x=";
        *line_put_rounded(point + 4, (double)(random_u64() >> minute % 64) / 1000) = '\0';
        collect(fixture, point, minute * 60);
        rollup_drain(fixture->rollup);
        const char *mean = buf_text(&fixture->got[LINES_ROLLUP]) + strlen("m mean_x=");
        assert_true(strtod(mean, NULL) == strtod(point + 4, NULL));
        fixture->got[LINES_ROLLUP].length = 0;
    }
}

static void only_saved_lines_are_restored(void **state)
{
    struct fixture *fixture = *state;

    assert_false(rollup_restore(fixture->rollup, span_of("m x=1 1\n")));
    assert_false(rollup_restore(fixture->rollup, span_of("m count_x=1,sum_x=1,max_x=1")));
    assert_true(rollup_restore(fixture->rollup, span_of("n count_x=4,sum_x=10,max_x=7 61\n")));
    rollup_drain(fixture->rollup);
    expect(fixture, "n mean_x=2.5,max_x=7 0\n");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

/* One sample with a field that stays, and `count` names that were never seen before. */
static void collect_new_names(struct fixture *fixture, int64_t second, int count)
{
    struct buf point = {0};

    buf_add_text(&point, "m ");
    for (int i = 0; i < count; i++)
        buf_format(&point, "member_%d_%d=%d,", (int)second, i, i);
    buf_format(&point, "stays=%d", (int)second);
    collect(fixture, buf_text(&point), second);
    buf_free(&point);
}

static size_t count_in(struct buf *text, const char *word)
{
    size_t count = 0;

    for (size_t i = 0; i + strlen(word) <= text->length; i++)
        count += text->data[i] == word[0] && memcmp(text->data + i, word, strlen(word)) == 0;
    return count;
}

static void a_minute_of_ever_new_names_is_saved_and_sent_in_valid_lines(void **state)
{
    struct fixture *fixture = *state;
    struct buf *sent = &fixture->got[LINES_ROLLUP];

    for (int64_t second = 60; second < 120; second++)
        collect_new_names(fixture, second, 1000);
    restart(fixture);
    rollup_drain(fixture->rollup);
    assert_int_equal(count_in(sent, "mean_member_"), 60 * 1000);
    assert_int_equal(count_in(sent, "mean_stays=89.5,max_stays=119"), 1);
    for (struct span rest = buf_span(sent); rest.length > 0;) {
        struct line line;
        const char *problem = NULL;
        assert_int_equal(line_parse(&rest, &line, &problem), LINE_POINT);
    }
}

static void a_line_of_any_length_that_release_1_0_saved_is_restored(void **state)
{
    struct fixture *fixture = *state;
    struct buf saved = {0};

    buf_add_text(&saved, "m count_x=1,sum_x=1,max_x=1");
    for (int i = 0; i < 40000; i++)
        buf_format(&saved, ",count_f%d=2,sum_f%d=3,max_f%d=2", i, i, i);
    line_add_timestamp(&saved, 61 * SECOND);
    assert_true(saved.length > LINE_LENGTH_LIMIT);
    assert_true(rollup_restore(fixture->rollup, buf_span(&saved)));
    rollup_drain(fixture->rollup);
    assert_int_equal(count_in(&fixture->got[LINES_ROLLUP], "=1.5,"), 40000);
    buf_free(&saved);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_minute_is_sent_when_the_next_begins),
        TEST(a_minute_of_ever_new_names_is_saved_and_sent_in_valid_lines),
        TEST(a_line_of_any_length_that_release_1_0_saved_is_restored),
        TEST(everything_passes_and_forwarded_lines_are_not_rolled_up),
        TEST(types_are_the_databases_and_survive_a_restart),
        TEST(a_repeated_timestamp_counts_once),
        TEST(a_clock_that_steps_back_overwrites_no_whole_minute),
        TEST(a_quiet_series_is_sent_and_then_forgotten),
        TEST(numbers_are_read_as_strtod_reads_them),
        TEST(only_saved_lines_are_restored),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
