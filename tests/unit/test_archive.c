/*
 * Points go through the real publisher, recorder, janitor and reader, on a clock that the test
 * moves. Syncs are left out, since test_spool_faults.c checks those.
 */
#include "unit.h"

#include <ftw.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "archive/recording.h"
#include "history/reader.h"
#include "spool/write/publish.h"

#define START (1772366400 * SECOND)

static int64_t since_boot = DAY;
static int64_t wall_offset = START - DAY;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int64_t __wrap_clock_wall(void);
int64_t __wrap_clock_mono(void);
int64_t __wrap_clock_boot(void);
int __wrap_fsync(int fd);

int64_t __wrap_clock_wall(void)
{
    return since_boot + wall_offset;
}

int64_t __wrap_clock_mono(void)
{
    return since_boot;
}

int64_t __wrap_clock_boot(void)
{
    return since_boot;
}

int __wrap_fsync(int fd)
{
    (void)fd;
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static const struct routes ROUTES = {.history = true, .inbox = true, .archive = true};
static const struct strlist EVERYTHING = {(char *[]){"*", NULL}, 1};

static struct {
    char directory[32];
    struct spool spool;
    struct spool_limits limits;
    struct clock_steps steps;
    struct trim_schedule trimming;
    struct recording recording;
    _Atomic int64_t heartbeat;
    uint64_t random;
} node;

static struct error error;

static uint64_t pick(uint64_t count)
{
    node.random = node.random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (node.random >> 24) % count;
}

static uint64_t any_bits(void)
{
    return (pick(UINT64_C(1) << 32) << 32 | pick(UINT64_C(1) << 32)) >> pick(64);
}

static void start_node(uint64_t seed, int64_t archive_max_size)
{
    memset(&node, 0, sizeof node);
    node.random = seed;
    node.limits =
        (struct spool_limits){{2 * DAY, 2 * DAY},  8 * (int64_t)GIB, {0}, HOUR, 256 * (int64_t)MIB,
                              {2 * DAY, 30 * DAY}, archive_max_size};
    strcpy(node.directory, "archive-XXXXXX");
    assert_non_null(mkdtemp(node.directory));
    assert_true(spool_open(&node.spool, node.directory, SPOOL_CREATE, &error));
    recording_init(&node.recording, &node.limits, &EVERYTHING, &node.heartbeat);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *location)
{
    (void)status;
    (void)type;
    (void)location;
    return remove(path);
}

static void remove_node(void)
{
    recording_free(&node.recording);
    spool_close(&node.spool);
    assert_int_equal(nftw(node.directory, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static void publish(struct buf *text, size_t points, enum batch_origin origin)
{
    struct batch_builder builder = {.origin = origin};

    batch_builder_add(&builder, buf_span(text), points);
    const struct batch batch = batch_builder_finish(&builder, clock_wall());
    assert_true(publish_batch(&node.spool, &ROUTES, STREAM_POINTS, &batch, &builder,
                              &(struct queue_fault){0}, &error));
    batch_builder_free(&builder);
    text->length = 0;
}

static void record(void)
{
    do {
        assert_true(recording_step(&node.recording, &node.spool,
                                   node.recording.may_merge ? RECORD_WHEN_DUE : RECORD_NOW,
                                   &error));
    } while (node.recording.has_more);
}

static void sweep(void)
{
    struct sweep round = {&node.spool, &ROUTES, &node.limits, &node.steps, &node.trimming};

    assert_true(sweep_spool(&round, &error));
}

/* Random points */

struct written {
    char *text;
    int64_t time;
    size_t series;
    size_t arrival;
};

static void add_value(struct buf *out, uint64_t kind)
{
    static const char *const ODD[] = {"-0",
                                      "-0.0",
                                      "0.0",
                                      "007",
                                      "1e3",
                                      "1.5E-300",
                                      "1e308",
                                      "0.000000000000000001",
                                      "10.10",
                                      "0.12345678901234567",
                                      "123456789012345678",
                                      "-999999999999999999",
                                      "1234567890123456789"};
    static const char *const BOOLEANS[] = {"t", "T", "true", "False", "FALSE"};
    static const char *const STRINGS[] = {"\"\"", "\"a, b=c\"", "\"say \\\"\\\\\"",
                                          "\"two\nlines 1\"", "\"\xc3\xa9\xff\""};

    if (kind == 0)
        buf_format(out, "%" PRIu64, pick(4) * 4096);
    else if (kind == 1)
        buf_format(out, "%.*f", (int)pick(4), (double)pick(2000) / 100 - 10);
    else if (kind == 2)
        buf_format(out, "%.3f", (double)pick(2000) / 100);
    else if (kind == 3)
        buf_add_text(out, ODD[pick(COUNT_OF(ODD))]);
    else if (kind == 4)
        buf_format(out, "%" PRId64 "i", (int64_t)(pick(2) == 0 ? any_bits() : ~any_bits()));
    else if (kind == 5)
        buf_format(out, "%" PRIu64 "u", any_bits());
    else if (kind == 6)
        buf_add_text(out, BOOLEANS[pick(COUNT_OF(BOOLEANS))]);
    else if (kind == 7)
        buf_add_text(out, STRINGS[pick(COUNT_OF(STRINGS))]);
    else
        buf_format(out, "%.*f", (int)pick(9), (double)(any_bits() >> 34) / 1000);
}

static struct written make_point(size_t arrival, uint64_t disorder)
{
    static const char *const KEYS[] = {"m", "m,t=1", "a\\ b,t\\=k=v\\,1", "other,q=\"", "n,t=2"};
    static const char *const NAMES[] = {"v", "vv", "a\\ b", "x\\=y", "w", "count", "b", "s", "z"};
    struct written point = {.series = pick(COUNT_OF(KEYS)), .arrival = arrival};
    const uint64_t fields = pick(20) < disorder ? 1 + pick(511) : (point.series + 1) * 73;
    struct buf text = {0};
    char separator = ' ';

    point.time = START + (int64_t)arrival / 2 * SECOND;
    if (pick(20) < disorder)
        point.time = pick(9) > 0 ? point.time - (int64_t)pick(100) * SECOND
                                 : (int64_t)(pick(2) == 0 ? any_bits() : ~any_bits());
    buf_add_text(&text, KEYS[point.series]);
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if ((fields >> i & 1) == 0)
            continue;
        buf_format(&text, "%c%s=", separator, NAMES[i]);
        add_value(&text, pick(100) < disorder ? pick(COUNT_OF(NAMES)) : i);
        separator = ',';
    }
    buf_format(&text, " %" PRId64, point.time);
    point.text = buf_release(&text);
    return point;
}

static int compare_written(const void *left, const void *right)
{
    const struct written *one = left;
    const struct written *other = right;

    if (one->time != other->time)
        return one->time < other->time ? -1 : 1;
    if (one->series != other->series)
        return one->series < other->series ? -1 : 1;
    return one->arrival < other->arrival ? -1 : 1;
}

struct expectation {
    struct written *points;
    size_t count;
    size_t next; /* the first of the current timestamp */
};

/* Each line must be the earliest one of its series that has not come yet. */
static bool expect_line(const struct line *line, void *context)
{
    struct expectation *expected = context;

    while (expected->next < expected->count && expected->points[expected->next].text == NULL)
        expected->next++;
    for (size_t i = expected->next; i < expected->count; i++) {
        struct written *point = &expected->points[i];
        if (point->text == NULL || !span_equal(line_series_key(span_of(point->text)), line->key))
            continue;
        assert_span(line->text, point->text);
        assert_true(line->timestamp == point->time &&
                    point->time == expected->points[expected->next].time);
        free(point->text);
        point->text = NULL;
        return true;
    }
    assert_span(line->text, "no more lines");
    return false;
}

static void drop_unexpected(struct expectation *expected, struct time_range range)
{
    struct written *points = expected->points;

    qsort(points, expected->count, sizeof *points, compare_written);
    for (size_t i = 0; i < expected->count; i++) {
        bool is_dropped = !time_range_has(range, points[i].time);
        for (size_t later = i + 1; later < expected->count && points[later].time == points[i].time;
             later++)
            is_dropped = is_dropped || strcmp(points[i].text, points[later].text) == 0;
        if (is_dropped) {
            free(points[i].text);
            points[i].text = NULL;
        }
    }
}

static void try_seed(uint64_t seed)
{
    struct buf text = {0};
    size_t pending = 0;

    start_node(seed, (int64_t)GIB);
    const uint64_t disorder = pick(3) * pick(10);
    const uint64_t batch_size = 1 + pick(300);
    struct expectation expected = {.count = 1 + pick(pick(8) == 0 ? 12000 : 1500)};
    const int64_t middle = START + (int64_t)pick(expected.count) / 2 * SECOND;
    const struct time_range range =
        pick(3) > 0 ? ALL_TIME : (struct time_range){middle, middle + MINUTE};

    expected.points = xcalloc(expected.count, sizeof *expected.points);
    for (size_t i = 0; i < expected.count; i++) {
        struct written *point = &expected.points[i];
        *point = make_point(i, disorder);
        if (i > 0 && pick(100) < disorder) {
            free(point->text);
            *point = expected.points[i - 1 - pick(MIN(i, 9))];
            *point = (struct written){xstrdup(point->text), point->time, point->series, i};
        }
        buf_format(&text, "%s\n", point->text);
        if (++pending < batch_size && i + 1 < expected.count)
            continue;
        since_boot += SECOND;
        publish(&text, pending, ORIGIN_FORWARDED);
        pending = 0;
        if (pick(2) == 0)
            record();
    }
    if (pick(4) > 0) {
        since_boot += 2 * HOUR;
        sweep();
    }
    drop_unexpected(&expected, range);
    assert_true(history_read(
        &(struct history_query){node.directory, {range}, NULL, expect_line, &expected}, &error));
    for (size_t i = 0; i < expected.count; i++)
        assert_string_equal(expected.points[i].text != NULL ? expected.points[i].text : "", "");
    free(expected.points);
    buf_free(&text);
    remove_node();
}

TEST(random_points_of_every_type_come_back_exactly_and_in_order)
{
    const char *wanted = getenv("STATSPOOL_SEEDS");

    for (uint64_t seed = 0; seed < (wanted != NULL ? strtoull(wanted, NULL, 10) : 60); seed++)
        try_seed(seed);
}

TEST(any_run_of_numbers_comes_back)
{
    int64_t numbers[BLOCK_ROW_LIMIT];
    int64_t copy[BLOCK_ROW_LIMIT];
    struct buf packed = {0};

    for (int round = 0; round < 20000; round++) {
        const size_t count = 1 + pick(pick(9) == 0 ? BLOCK_ROW_LIMIT : 40);
        const uint64_t step = pick(2) * any_bits();
        const uint64_t factor = pick(2) == 0 ? 1 : any_bits();
        const uint64_t shift = pick(64);
        struct number_reader reader;
        for (size_t i = 0; i < count; i++)
            copy[i] = numbers[i] = (int64_t)(i * step + (any_bits() >> shift) * factor);
        packed.length = 0;
        pack_numbers(&packed, copy, count);
        struct unpacker in = {buf_span(&packed)};
        unpack_numbers(&in, &reader);
        assert_true(!in.failed && in.rest.length == 0);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(number_next(&reader), numbers[i]);
    }
    buf_free(&packed);
}

/* A month */

#define ROUND (10 * MINUTE)
#define SAMPLE_INTERVAL (20 * SECOND)
#define SPIKE_TIME (START + 3 * DAY + 17 * MINUTE + 40 * SECOND)

enum {
    DAYS = 32,
    DRIVES = 3
};

/* Each day one drive goes and another comes. Only drive 0 stays. */
static void publish_round(struct buf *text, bool has_flood)
{
    size_t points = 0;

    for (const int64_t end = since_boot + ROUND; since_boot < end; since_boot += SAMPLE_INTERVAL)
        for (int64_t drive = 0; drive < DRIVES; drive++, points++)
            buf_format(text, "io,device=%" PRId64 " wait=%s,reads=%" PRIu64 " %" PRId64 "\n",
                       drive > 0 ? drive + since_boot / DAY : 0,
                       clock_wall() == SPIKE_TIME ? "900.5" : "1", pick(1000), clock_wall());
    publish(text, points, ORIGIN_OWN);
    for (points = 0; has_flood && points < 200; points++)
        buf_format(text, "flood,id=%" PRIu64 " v=1 %" PRId64 "\n", any_bits(), clock_wall());
    if (has_flood)
        publish(text, points, ORIGIN_FORWARDED);
}

struct drive_totals {
    double samples;
    double minute_samples;
    struct minute_field spike;
};

static bool is_drive_0(struct span key, void *context)
{
    (void)context;
    return span_is(key, "io,device=0");
}

static bool count_line(const struct line *line, void *context)
{
    (void)line;
    ((struct drive_totals *)context)->samples++;
    return true;
}

static bool count_minute(const struct minute_point *minute, void *context)
{
    struct drive_totals *totals = context;

    totals->minute_samples += minute->fields[0].count;
    if (minute->fields[0].max > 1)
        totals->spike = minute->fields[0];
    return true;
}

/* Returns the days that the drive has in each form. */
static struct drive_totals live_a_month(int64_t archive_max_size, bool has_flood)
{
    struct drive_totals totals = {0};
    struct buf text = {0};

    since_boot = DAY;
    wall_offset = START - DAY;
    start_node(1, archive_max_size);
    for (int64_t round = 0; round < DAYS * DAY / ROUND; round++) {
        struct kept kept;
        if (round * ROUND == 10 * DAY)
            wall_offset += 400 * DAY;
        if (round * ROUND == 11 * DAY)
            wall_offset -= 400 * DAY + 3 * HOUR;
        sweep();
        kept_list(&kept, &node.spool, 1, &error);
        assert_in_range(kept.archive_size, 0, archive_max_size);
        assert_in_range(kept.archive.count, 0, 250);
        kept_free(&kept);
        publish_round(&text, has_flood && round % 4 == 0);
        record();
    }
    sweep();
    assert_true(history_read(
        &(struct history_query){
            node.directory, {ALL_TIME}, is_drive_0, count_line, &totals, count_minute},
        &error));
    totals.samples *= (double)SAMPLE_INTERVAL / DAY;
    totals.minute_samples *= (double)SAMPLE_INTERVAL / DAY;
    buf_free(&text);
    remove_node();
    return totals;
}

TEST(a_month_with_clock_steps_keeps_two_days_of_seconds_and_a_spike_at_its_height)
{
    const struct drive_totals days = live_a_month((int64_t)GIB, false);

    assert_in_range(lround(100 * days.samples), 200, 210);
    assert_in_range(lround(100 * (days.samples + days.minute_samples)), 3000, 3130);
    assert_true(days.spike.max == 900.5 && days.spike.min == 1 && days.spike.mean == 902.5 / 3);
}

TEST(at_the_size_limit_forwarded_lines_go_first_and_minutes_last)
{
    const struct drive_totals days = live_a_month(768 * (int64_t)KIB, true);

    assert_in_range(lround(100 * days.samples), 4, 190);
    assert_in_range(lround(100 * (days.samples + days.minute_samples)), 3000, 3130);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_run_of_numbers_comes_back),
        cmocka_unit_test(random_points_of_every_type_come_back_exactly_and_in_order),
        cmocka_unit_test(
            a_month_with_clock_steps_keeps_two_days_of_seconds_and_a_spike_at_its_height),
        cmocka_unit_test(at_the_size_limit_forwarded_lines_go_first_and_minutes_last),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
