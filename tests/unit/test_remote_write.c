/*
 * Remote write in a simulated world. The server decodes each request, and keeps to the rules of
 * Prometheus's storage: a horizon an hour before its newest sample, and no sample before the newest
 * of its series. It stores all or nothing, as Prometheus does, or all that it can, as Cortex does.
 */
#include "simulation.h"

#include <ftw.h>
#include <stdio.h>

#include "base/codec/snappy_block.h"
#include "send/protocol/prometheus/write_request.h"
#include "spool/queue/queue.h"

#define MS(time) ((time) / MILLISECOND)
#define FIELDS 2

enum kind {
    GOOD,
    REPEAT,    /* the same line as an earlier point */
    COLLISION, /* the series and time of an earlier point, with another value */
    LATE,      /* a little older than the newest of its series */
    ANCIENT,
    FUTURE,
    BAD_LABEL,
    KIND_COUNT,
};

enum wording {
    PROMETHEUS,
    CORTEX,
    UNKNOWN_WORDS, /* as Prometheus, but with no known words for age or for a bad label */
};

enum refusal {
    TAKEN,
    OUT_OF_BOUNDS,
    OUT_OF_ORDER,
    DUPLICATE,
    INVALID,
};

struct point {
    enum kind kind;
    uint32_t series;
    int64_t time;   /* milliseconds */
    uint32_t value; /* the number of the first point that had this line */
    unsigned held;  /* of that point: a bit for each field that the server has */
    enum fate fate;
};

struct series {
    int64_t newest;
    uint64_t value;
};

/* A sample that is to be stored when its request ends. */
struct append {
    struct series *series;
    struct series sample;
    unsigned field;
};

static struct server {
    enum wording wording;
    bool has_other_writers; /* so its newest sample is always from now */
    double rate;            /* samples a second; 0 for no limit */
    double burst;
    uint32_t series_count;
    double share[KIND_COUNT];

    struct point *points;
    size_t capacity;
    struct map series;
    int64_t row_time; /* of the good points that are being made */
    int64_t newest;
    double tokens;
    int64_t filled_at;
    size_t largest_request; /* samples */
    char *directory;
} db;

/* The lines */

static void make_point(struct world *world, uint32_t number)
{
    if (number % world->file_lines % db.series_count == 0)
        db.row_time = MAX(db.row_time + 1, MS(world->now + WALL_OFFSET));
    struct point point = {GOOD, number % db.series_count, db.row_time, number};

    for (enum kind kind = REPEAT; kind < KIND_COUNT && number > 0; kind++)
        if (db.share[kind] > 0 && uniform(world) < db.share[kind])
            point.kind = kind;
    if (point.kind == REPEAT || point.kind == COLLISION) {
        const struct point *earlier =
            &db.points[number - 1 - next_random(world) % MIN(number, 100)];
        point = (struct point){point.kind, earlier->series, earlier->time,
                               point.kind == REPEAT ? earlier->value : number};
    }
    point.time -=
        point.kind == LATE ? MS((int64_t)between(world, 100 * MILLISECOND, 20 * MINUTE)) : 0;
    point.time -= point.kind == ANCIENT ? MS((int64_t)between(world, 2 * DAY, 900 * DAY)) : 0;
    point.time += point.kind == FUTURE ? MS(9 * DAY) : 0;
    point.series += point.kind == BAD_LABEL ? db.series_count : 0;
    db.points = xgrow(db.points, number, &db.capacity, sizeof point);
    db.points[number] = point;
}

static void add_line(const struct world *world, uint32_t number, struct buf *out)
{
    const struct point *point = &db.points[number];

    (void)world;
    buf_format(out, "m%u,s=%u%s a=%u,b=%u %" PRId64 "\n", point->series % 3, point->series,
               point->series >= db.series_count ? "_invalid" : "", point->value, point->value,
               point->time * MILLISECOND);
}

/* The server */

static uint64_t take_varint(struct span *rest)
{
    uint64_t value = 0;

    for (unsigned shift = 0;; shift += 7) {
        const unsigned char byte = (unsigned char)rest->data[0];
        *rest = span_after(*rest, 1);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

static struct span take_field(struct span *rest)
{
    take_varint(rest);
    const size_t length = take_varint(rest);
    const struct span field = {rest->data, length};

    *rest = span_after(*rest, length);
    return field;
}

static enum refusal judge(const struct series *series, struct series sample, struct span labels)
{
    if (db.wording != PROMETHEUS && span_contains(labels, "_invalid"))
        return INVALID;
    if (db.newest != INT64_MIN && sample.newest < db.newest - MS(HOUR))
        return OUT_OF_BOUNDS;
    if (sample.newest == series->newest)
        return sample.value == series->value ? TAKEN : DUPLICATE;
    return sample.newest < series->newest ? OUT_OF_ORDER : TAKEN;
}

/* Returns the first refusal. One of the ingester's comes before one of a label, as in Cortex. */
static enum refusal read_series(struct span rest, enum refusal first, struct buf *appends)
{
    const char *start = rest.data;

    while (rest.data[0] == '\n')
        take_field(&rest);
    const struct span labels = span_between(start, rest.data);
    struct append append = {map_get(&db.series, labels), .field = span_contains(labels, "_b")};
    if (append.series == NULL) {
        append.series = xcalloc(1, sizeof *append.series);
        append.series->newest = INT64_MIN;
        map_put(&db.series, labels, append.series);
    }
    while (rest.length > 0) {
        struct span sample = take_field(&rest);
        append.sample.value = 0;
        if (take_varint(&sample) == KEY_FIRST_FIXED64) {
            memcpy(&append.sample.value, sample.data, sizeof(double));
            sample = span_after(sample, sizeof(double) + 1);
        }
        append.sample.newest = (int64_t)take_varint(&sample);
        const enum refusal refusal = judge(append.series, append.sample, labels);
        if (refusal == TAKEN)
            buf_add(appends, &append, sizeof append);
        else if (first == TAKEN || (first == INVALID && db.wording == CORTEX))
            first = refusal;
    }
    return first;
}

static void commit(const struct append *append)
{
    double value = 0;

    if (append->sample.newest <= append->series->newest)
        return;
    *append->series = append->sample;
    db.newest = MAX(db.newest, append->sample.newest);
    memcpy(&value, &append->sample.value, sizeof value);
    if (append->sample.value != STALE_MARKER)
        db.points[(size_t)value].held |= 1U << append->field;
}

static bool take_tokens(const struct world *world, size_t samples)
{
    db.largest_request = MAX(db.largest_request, samples);
    db.tokens = MIN(db.burst, db.tokens + db.rate * (double)(world->now - db.filled_at) / SECOND);
    db.filled_at = world->now;
    if (db.rate > 0 && (double)samples > db.tokens)
        return false;
    db.tokens -= (double)samples;
    return true;
}

static struct answer write_samples(struct world *world, const struct job *job,
                                   struct request *request)
{
    static const char *const WORDS[][INVALID + 1] = {
        {"", "out of bounds", "out of order sample", "duplicate sample for timestamp"},
        {"", "user=fake: err: out of bounds.", "user=fake: err: out of order sample.",
         "user=fake: err: duplicate sample for timestamp", "label value too long for metric"},
        {"", "stale", "out of order sample", "duplicate sample for timestamp", "invalid"},
    };
    struct buf message = {0};
    struct buf appends = {0};
    enum refusal refusal = TAKEN;

    (void)job;
    if (db.has_other_writers)
        db.newest = MAX(db.newest, MS(world->now + WALL_OFFSET));
    assert_int_equal(snappy_block_uncompress(request->body.bytes, GIB, &message), 0);
    for (struct span rest = buf_span(&message); rest.length > 0;)
        refusal = read_series(take_field(&rest), refusal, &appends);

    const size_t count = appends.length / sizeof(struct append);
    struct answer answer = {!take_tokens(world, count) ? 429 : refusal == TAKEN ? 204 : 400};
    if (answer.status == 204 || (answer.status == 400 && db.wording == CORTEX))
        for (size_t i = 0; i < count; i++)
            commit((const struct append *)(void *)appends.data + i);
    snprintf(answer.text, sizeof answer.text, "%s", WORDS[db.wording][refusal]);
    buf_free(&appends);
    buf_free(&message);
    return answer;
}

static size_t request_size(struct world *world, const struct job *job, struct request *request)
{
    (void)world;
    (void)job;
    return request->body.bytes.length;
}

static bool is_held(uint32_t number)
{
    return db.points[db.points[number].value].held == (1U << FIELDS) - 1;
}

/* A repeat that is quarantined is neither stored nor lost by that. */
static void check_fate(struct world *world, uint32_t number, enum fate fate)
{
    db.points[number].fate = fate;
    check(world, fate != FATE_SENT || is_held(number));
    check(world, fate <= FATE_UNCONFIRMED || !is_held(number) ||
                     (fate == FATE_REFUSED && db.wording == UNKNOWN_WORDS));
}

static const struct store_model SERVER = {
    "http://db/api/v1/write", make_point, add_line, request_size, write_samples, check_fate};

static void begin(struct world *world)
{
    struct spool spool;
    struct error error;

    db.directory = xstrdup("remote-write-XXXXXX");
    assert_non_null(mkdtemp(db.directory));
    assert_true(spool_open(&spool, db.directory, SPOOL_CREATE, &error) &&
                queue_create(&spool, "main", &error));
    spool_close(&spool);
    db.newest = INT64_MIN;
    world->model = &SERVER;
    world->ordered = true;
    world->spool_dir = db.directory;
    world->line_size = 60;
    world_begin(world);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *location)
{
    (void)status;
    (void)type;
    (void)location;
    return remove(path);
}

static void end(struct world *world)
{
    world_end(world);
    assert_int_equal(nftw(db.directory, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
    map_free(&db.series, free);
    free(db.directory);
    free(db.points);
    db = (struct server){0};
}

static void check_good_points_are_held(struct world *world)
{
    for (uint32_t i = 0; i < world->point_count; i++)
        check(world, db.points[i].kind != GOOD || is_held(i));
}

/* Publishes for `duration` while the sender stands still. */
static void fall_behind(struct world *world, int64_t duration)
{
    const int64_t end = world->now + duration;

    for (; world->now < end; world->now += world->file_interval)
        publish(world);
    world->now = end;
}

/* Queues every point again, as `spool resend` does. */
static void resend(struct world *world, size_t file_lines)
{
    const uint32_t count = world->point_count;

    for (uint32_t first = 0; first < count; first += (uint32_t)file_lines) {
        const size_t lines = MIN(file_lines, count - first);
        uint32_t *points = xcalloc(lines, sizeof *points);
        for (size_t i = 0; i < lines; i++) {
            points[i] = world->point_count++;
            db.points = xgrow(db.points, points[i], &db.capacity, sizeof *db.points);
            db.points[points[i]] = db.points[first + i];
            db.points[points[i]].kind = REPEAT;
        }
        add_file(world, points, lines, WALL_OFFSET + first, false);
    }
}

static void make_random(struct world *world)
{
    db.wording = (enum wording)(next_random(world) % 3);
    db.has_other_writers = next_random(world) % 2 == 0;
    db.series_count = (uint32_t)between(world, 1, 30);
    for (enum kind kind = REPEAT; kind < KIND_COUNT; kind++)
        db.share[kind] = next_random(world) % 2 == 0 ? between(world, 0.001, 0.1) : 0;
    world->file_interval = (int64_t)between(world, 20 * SECOND, 5 * MINUTE);
    world->file_lines = db.series_count * (size_t)between(world, 1, 10);
    world->latency = (int64_t)between(world, MILLISECOND, (double)world->file_interval / 400);
    world->error_share = next_random(world) % 4 == 0 ? between(world, 0.001, 0.05) : 0;
    world->size_limit = next_random(world) % 4 == 0 ? (size_t)between(world, 2 * KIB, MIB) : 0;
    if (next_random(world) % 3 == 0) {
        db.rate = (double)(world->file_lines * FIELDS * SECOND) / (double)world->file_interval *
                  between(world, 10, 1000);
        db.burst = between(world, 400, 5000);
    }
    world->has_outages = true;
    world->last_fault = db.wording == UNKNOWN_WORDS ? LOSES_REPLIES : REFUSES_ALL;
    world->has_crashes = next_random(world) % 3 == 0;
    world->max_age = next_random(world) % 8 == 0 ? 20 * MINUTE : 0;
}

TEST(random_worlds_count_truly_and_lose_no_point_that_the_server_would_take)
{
    for (uint64_t seed = 1; seed <= seed_count(100); seed++) {
        struct world world = {.seed = seed};
        world_seed(&world);
        make_random(&world);
        begin(&world);
        run_for(&world, 10 * MINUTE);
        run_for(&world, 12 * HOUR);
        world.has_outages = false;
        world.fault = NO_FAULT;
        run_for(&world, HOUR);
        drain(&world, 10 * MINUTE);

        /* An outage of nearly an hour may take good points behind the horizon of other writers. */
        for (uint32_t i = 0; world.max_age == 0 && i < world.point_count; i++)
            check(&world, db.points[i].kind != GOOD || is_held(i) ||
                              (db.has_other_writers && db.points[i].fate != FATE_REJECTED));
        for (uint32_t i = 0; i < world.point_count; i++)
            check(&world, db.points[i].kind != FUTURE || !is_held(i));
        end(&world);
    }
}

TEST(lost_replies_leave_nothing_unconfirmed)
{
    for (enum wording wording = PROMETHEUS; wording <= CORTEX; wording++) {
        struct world world = {
            .latency = MILLISECOND, .file_lines = 2000, .file_interval = 5 * SECOND};
        db = (struct server){wording, true, .series_count = 100};
        begin(&world);
        for (int outage = 0; outage < 20; outage++) {
            run_for(&world, 30 * SECOND);
            world.fault = LOSES_REPLIES;
            run_for(&world, (int64_t)between(&world, MILLISECOND, MINUTE));
            world.fault = NO_FAULT;
        }
        drain(&world, MINUTE);
        check(&world, world.fates.of[FATE_SENT] == world.point_count);
        end(&world);
    }
}

TEST(a_replay_takes_few_requests_and_loses_nothing_beside_it)
{
    for (int round = 0; round < 4; round++) {
        struct world world = {
            .latency = MILLISECOND, .file_lines = 4500, .file_interval = 5 * SECOND};
        db = (struct server){round % 2 == 0 ? PROMETHEUS : CORTEX, true, .series_count = 900};
        begin(&world);
        run_for(&world, 100 * SECOND);
        drain(&world, SECOND);
        if (round >= 2)
            restart_sender(&world, false);
        resend(&world, 4500);
        world.request_total = 0;
        publish(&world);
        drain(&world, SECOND);
        check(&world, world.request_total <= 36 && tally_lost(&world.fates) == 0);
        check(&world, world.fates.of[FATE_UNCONFIRMED] <= 90000 && world_state(&world) == QUEUE_OK);
        check_good_points_are_held(&world);
        end(&world);
    }
}

TEST(a_horizon_is_found_exactly_in_a_few_dozen_requests)
{
    static const struct {
        int64_t backlog;
        uint64_t requests;
    } CASES[] = {{4 * HOUR, 30}, {2 * DAY, 80}};

    for (size_t i = 0; i < 3 * COUNT_OF(CASES); i++) {
        struct world world = {
            .latency = MILLISECOND, .file_lines = 10, .file_interval = 10 * SECOND};
        db = (struct server){(enum wording)(i % 3), true, .series_count = 10};
        begin(&world);
        fall_behind(&world, CASES[i / 3].backlog + 5 * SECOND);
        drain(&world, SECOND);
        check(&world, world.request_total <= CASES[i / 3].requests + 10);
        check(&world, world.fates.of[FATE_SENT] == 3600);
        check(&world, world.fates.of[i % 3 == UNKNOWN_WORDS ? FATE_REFUSED : FATE_TOO_OLD] ==
                          world.point_count - 3600);
        end(&world);
    }
}

TEST(a_horizon_that_moves_faster_than_the_search_is_overtaken)
{
    struct world world = {.latency = 2 * SECOND, .file_lines = 5, .file_interval = SECOND};

    db = (struct server){PROMETHEUS, true, .series_count = 5};
    begin(&world);
    fall_behind(&world, 2 * HOUR);
    drain(&world, 5 * MINUTE);
    check(&world, world.fates.of[FATE_SENT] >= 5 * 3400);
    end(&world);
}

TEST(a_stray_old_point_does_not_move_the_horizon_past_a_backlog)
{
    struct world world = {.latency = MILLISECOND, .file_lines = 10, .file_interval = 10 * SECOND};

    db = (struct server){PROMETHEUS, .series_count = 10};
    begin(&world);
    run_for(&world, MINUTE);
    db.share[ANCIENT] = 0.01;
    fall_behind(&world, DAY);
    drain(&world, 2 * MINUTE);
    check_good_points_are_held(&world);
    end(&world);
}

TEST(a_rate_limit_sets_the_pace_and_a_small_burst_the_size)
{
    static const struct {
        double rate, burst;
        uint32_t series;
    } CASES[] = {{25000, 50000, 2000}, {1000, 1000, 100}};

    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct world world = {.latency = 5 * MILLISECOND,
                              .file_lines = 5 * CASES[i].series,
                              .file_interval = 2 * SECOND};
        db = (struct server){CORTEX, true, CASES[i].rate, CASES[i].burst, CASES[i].series};
        begin(&world);
        fall_behind(&world, 2 * MINUTE);
        run_for(&world, 4 * MINUTE);
        check(&world, world.file_count <= 2 && world_state(&world) == QUEUE_OK);
        drain(&world, MINUTE);
        check(&world, world.fates.of[FATE_SENT] == world.point_count && db.largest_request < 84000);
        end(&world);
    }
}

TEST(each_bad_series_costs_one_short_search)
{
    struct world world = {.latency = MILLISECOND, .file_lines = 5000, .file_interval = 5 * SECOND};

    db = (struct server){CORTEX, true, .series_count = 1000};
    begin(&world);
    db.share[BAD_LABEL] = 0.0004;
    run_for(&world, 5 * SECOND);
    check(&world, world.request_total <= 60 && world.fates.of[FATE_REFUSED] > 0);
    run_for(&world, MINUTE);
    check(&world, world.request_total < 200 && world_state(&world) == QUEUE_DROPPING);
    drain(&world, SECOND);
    check(&world, world.fates.of[FATE_UNCONFIRMED] == 0);
    check_good_points_are_held(&world);
    end(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_worlds_count_truly_and_lose_no_point_that_the_server_would_take),
        cmocka_unit_test(lost_replies_leave_nothing_unconfirmed),
        cmocka_unit_test(a_replay_takes_few_requests_and_loses_nothing_beside_it),
        cmocka_unit_test(a_horizon_is_found_exactly_in_a_few_dozen_requests),
        cmocka_unit_test(a_horizon_that_moves_faster_than_the_search_is_overtaken),
        cmocka_unit_test(a_stray_old_point_does_not_move_the_horizon_past_a_backlog),
        cmocka_unit_test(a_rate_limit_sets_the_pace_and_a_small_burst_the_size),
        cmocka_unit_test(each_bad_series_costs_one_short_search),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
