/*
 * The sender in a simulated world, with a server that answers as InfluxDB 1 does: it names one
 * cause, counts one shard, and at a limit drops a good line too. Each seed makes a world with its
 * own latency, bandwidth, size limit, bad lines and outages.
 */
#include "simulation.h"

#include <stdio.h>

#define SERIES 12

enum kind {
    GOOD,
    CONFLICT, /* a field of the wrong type */
    TOO_OLD,
    NEW_SERIES, /* over the series limit */
    POISON,     /* the whole request is refused, with no reason */
    KIND_COUNT,
};

struct point {
    enum kind kind;
    bool stored;
    bool in_sequence;
    int64_t published;
    uint32_t place;      /* the first point with its series and timestamp */
    uint32_t last_write; /* of a place: the point that the server has there */
    uint32_t final;      /* and the one that it should end with */
};

static struct influxdb {
    double bad_share[KIND_COUNT];
    double overwrite_share; /* of the points in sequence */
    struct point *points;
    size_t capacity;
    uint32_t last_stored[SERIES];
    uint64_t made[KIND_COUNT], stored, disorder;
    int64_t max_delay; /* from publishing a good point to storing it */
} db;

static void make_point(struct world *world, uint32_t number)
{
    struct point point = {GOOD, false, world->making_sequence, world->now, number, 0, number};

    for (enum kind bad = CONFLICT; bad < KIND_COUNT; bad++)
        if (db.bad_share[bad] > 0 && uniform(world) < db.bad_share[bad])
            point.kind = bad;
    if (point.kind == GOOD && point.in_sequence && number > 0 &&
        uniform(world) < db.overwrite_share) {
        const struct point *earlier =
            &db.points[number - 1 - next_random(world) % MIN(number, 200)];
        if (earlier->kind == GOOD && earlier->in_sequence) {
            point.place = earlier->place;
            db.points[point.place].final = number;
        }
    }
    db.points = xgrow(db.points, number, &db.capacity, sizeof point);
    db.points[number] = point;
    db.made[point.kind]++;
}

/* Every line has the same size, and starts its fields with its number. */
static void add_line(const struct world *world, uint32_t number, struct buf *out)
{
    const struct point *point = &db.points[number];
    const uint32_t place = point->place;
    char *line = buf_room(out, world->line_size);
    char end[32];
    const size_t end_size = (size_t)sprintf(end, " %" PRId64 "\n",
                                            db.points[place].published + place -
                                                (point->kind == TOO_OLD ? 400 * DAY : 0));
    const size_t start_size =
        (size_t)sprintf(line, "m%u,s=%u n=%u,v=1%s,pad=", place % 3,
                        point->kind == NEW_SERIES ? SERIES + number : place % SERIES, number,
                        point->kind == CONFLICT ? "i" : "");

    memset(line + start_size, '0', world->line_size - start_size - end_size);
    memcpy(line + world->line_size - end_size, end, end_size);
    out->length += world->line_size;
}

static size_t request_size(struct world *world, const struct job *job, struct request *request)
{
    (void)job;
    check(world, request->body.points > 0);
    return request->body.points * world->line_size;
}

static uint32_t number_at(const struct world *world, const struct job *job,
                          const struct request *request, size_t index)
{
    uint32_t number = 0;

    if (!job->by_lines) {
        memcpy(&number, request->points.data + index * sizeof number, sizeof number);
        return number;
    }
    const char *space =
        memchr(request->body.bytes.data + index * world->line_size, ' ', world->line_size);
    return (uint32_t)strtoul(space + strlen(" n="), NULL, 10);
}

static void store(const struct world *world, uint32_t number)
{
    struct point *point = &db.points[number];

    db.points[point->place].last_write = number;
    if (point->stored)
        return;
    point->stored = true;
    db.stored++;
    db.max_delay = MAX(db.max_delay, world->now - point->published);
    db.disorder += number < db.last_stored[point->place % SERIES] ? 1 : 0;
    db.last_stored[point->place % SERIES] = number;
}

static struct answer write_points(struct world *world, const struct job *job,
                                  struct request *request)
{
    const size_t count = request->body.points;
    struct answer answer = {400};
    size_t of_kind[KIND_COUNT] = {0};
    const struct point *named = NULL;
    size_t dropped = 0;

    for (size_t i = 0; i < count; i++) {
        const struct point *point = &db.points[number_at(world, job, request, i)];
        of_kind[point->kind]++;
        if (named == NULL && (point->kind == CONFLICT || point->kind == NEW_SERIES))
            named = point;
    }
    if (of_kind[POISON] > 0)
        return (struct answer){400, "no"};
    /* A server that drops good lines at will has no order to keep, so the ordered one drops all. */
    for (size_t i = of_kind[NEW_SERIES] == 0 ? 0 : world->ordered ? count : 1; i < count; i++)
        if (db.points[number_at(world, job, request, i)].kind == GOOD)
            store(world, number_at(world, job, request, i));
    if (of_kind[GOOD] == count)
        return (struct answer){204};
    for (size_t i = 0; named != NULL && i < count; i++) {
        const struct point *point = &db.points[number_at(world, job, request, i)];
        dropped += point->published / HOUR == named->published / HOUR && point->kind == named->kind;
    }
    if (named == NULL)
        sprintf(answer.text, "partial write: points beyond retention policy dropped=%zu",
                of_kind[TOO_OLD]);
    else if (named->kind == NEW_SERIES)
        sprintf(answer.text, "partial write: max-series-per-database limit exceeded dropped=%zu",
                dropped);
    else
        sprintf(answer.text,
                "partial write: field type conflict: input field \"v\" on measurement \"m%u\" is "
                "type integer, already exists as type float dropped=%zu",
                named->place % 3, dropped);
    return answer;
}

static void check_fate(struct world *world, uint32_t number, enum fate fate)
{
    static const enum fate FATES[] = {FATE_SENT, FATE_REJECTED, FATE_TOO_OLD, FATE_REFUSED,
                                      FATE_REFUSED};

    check(world, fate == FATES[db.points[number].kind]);
    check(world, db.points[number].stored == (fate == FATE_SENT));
}

static const struct store_model INFLUXDB = {"http://db/write", make_point,   add_line,
                                            request_size,      write_points, check_fate};

static void begin(struct world *world)
{
    world->model = &INFLUXDB;
    world_begin(world);
}

/* Checks that every good point is stored, and that the last write of each has won. */
static void end(struct world *world)
{
    check(world, db.stored == db.made[GOOD] || world->max_age != 0);
    check(world, db.disorder == 0 || !world->ordered);
    for (uint32_t i = 0; world->max_age == 0 && i < world->point_count; i++)
        if (db.points[i].kind == GOOD && db.points[i].place == i)
            check(world, db.points[i].last_write == db.points[i].final);
    world_end(world);
    free(db.points);
    db = (struct influxdb){0};
}

/* The link carries ten times the incoming data, and a file's interval holds forty replies. */
static void make_random(struct world *world)
{
    world->ordered = next_random(world) % 3 == 0;
    world->file_interval = (int64_t)between(world, 20 * SECOND, 5 * MINUTE);
    world->file_lines = (size_t)between(world, 1, 40);
    world->line_size = (size_t)between(world, 100, 5000);
    world->latency = (int64_t)between(world, MILLISECOND, (double)world->file_interval / 80);
    world->jitter = (int64_t)(uniform(world) * (double)world->latency);
    const double incoming = (double)(world->file_lines * world->line_size) / COMPRESSION * SECOND /
                            (double)world->file_interval;
    world->bandwidth = incoming * between(world, 10, 10000);
    if (next_random(world) % 3 == 0)
        world->size_limit = (size_t)between(world, 8 * (double)world->line_size + 2 * KIB, 2 * MIB);
    for (enum kind kind = CONFLICT; kind < KIND_COUNT; kind++)
        db.bad_share[kind] = next_random(world) % 3 == 0 ? between(world, 0.001, 0.05) : 0;
    world->error_share = next_random(world) % 4 == 0 ? between(world, 0.001, 0.05) : 0;
    world->has_outages = true;
    world->sequence_share = (double)(next_random(world) % 3) / 2;
    db.overwrite_share = between(world, 0.01, 0.5);
    world->max_age = next_random(world) % 8 == 0 ? 20 * MINUTE : 0;
    /* A refusal of everything that begins or ends in mid-search cannot be told from a bad line. */
    world->last_fault = world->ordered || db.bad_share[POISON] > 0 ? LOSES_REPLIES : REFUSES_ALL;
}

TEST(random_worlds_lose_nothing_count_exactly_and_catch_up)
{
    for (uint64_t seed = 1; seed <= seed_count(150); seed++) {
        struct world world = {.seed = seed};
        world_seed(&world);
        make_random(&world);
        begin(&world);
        run_for(&world, 20 * HOUR);

        /* With the faults over, it catches up while data keeps coming. */
        world.has_outages = false;
        world.fault = NO_FAULT;
        run_for(&world, 2 * HOUR);
        check(&world, world.file_count <= 5);

        /* The last refused lines need the acceptance of other data. */
        memset(db.bad_share, 0, sizeof db.bad_share);
        run_for(&world, HOUR);
        drain(&world, MINUTE);

        const uint64_t bad = world.point_count - db.made[GOOD];
        const uint64_t size = world.point_count * world.line_size;
        check(&world, world.request_total <= 3 * world.file_total + 20 * bad +
                                                 4 * size / MIN(world.size_limit, 16 * KIB) +
                                                 6 * (uint64_t)(world.outage_time / SECOND));
        check(&world, world.byte_total <= (bad > 0 ? 8 : 2) * size);
        end(&world);
    }
}

TEST(late_replies_make_requests_larger)
{
    static const int64_t LATENCIES[] = {2200 * MILLISECOND, 5 * SECOND, 10 * SECOND, 25 * SECOND};

    for (size_t i = 0; i < COUNT_OF(LATENCIES); i++) {
        struct world world = {
            .seed = i, .line_size = 2000, .file_lines = 90, .file_interval = SECOND};
        world.latency = MILLISECOND;
        begin(&world);
        run_for(&world, MINUTE);
        world.latency = LATENCIES[i];
        run_for(&world, 10 * MINUTE);
        db.max_delay = 0;
        run_for(&world, 20 * MINUTE);
        check(&world, db.max_delay <= 2 * world.latency);
        check(&world, world_state(&world) == QUEUE_OK);
        drain(&world, MINUTE);
        end(&world);
    }
}

TEST(requests_run_side_by_side_when_the_largest_is_not_enough)
{
    struct world world = {
        .latency = 10 * SECOND, .line_size = 20000, .file_lines = 100, .file_interval = SECOND};

    begin(&world);
    run_for(&world, 20 * MINUTE);
    db.max_delay = 0;
    run_for(&world, 10 * MINUTE);
    check(&world, world.max_parallel > 1 && db.max_delay <= 3 * world.latency);
    drain(&world, MINUTE);
    end(&world);
}

TEST(a_narrow_link_makes_requests_smaller_and_wastes_nothing)
{
    struct world world = {.bandwidth = 10000,
                          .latency = 50 * MILLISECOND,
                          .line_size = 200,
                          .file_lines = 20000,
                          .file_interval = HOUR};

    begin(&world);
    for (int i = 0; i < 8; i++)
        publish(&world);
    run_for(&world, 2 * MINUTE);
    check(&world, (double)world.last_size / COMPRESSION / world.bandwidth < 10);
    drain(&world, 5 * MINUTE);
    check(&world, world.byte_total == world.point_count * world.line_size);
    end(&world);
}

TEST(an_endpoint_that_is_too_slow_is_behind_with_its_rates)
{
    struct world world = {.bandwidth = 1000,
                          .line_size = 200,
                          .file_lines = 100,
                          .file_interval = SECOND,
                          .latency = MILLISECOND};

    begin(&world);
    run_for(&world, 10 * MINUTE);
    struct policy_report report = policy_report(&world.policy, world.now);
    assert_int_equal(report.state, QUEUE_BEHIND);
    assert_in_range(report.sending_rate / 3600, 40, 60);
    assert_in_range(report.incoming_rate / 3600, 90, 110);

    world.bandwidth = 2050;
    for (int minute = 0; minute < 10; minute++) {
        run_for(&world, MINUTE);
        assert_int_equal(world_state(&world), QUEUE_BEHIND);
    }

    world.bandwidth = 3000;
    run_for(&world, 3 * MINUTE);
    report = policy_report(&world.policy, world.now);
    assert_int_equal(report.state, QUEUE_OK);
    assert_in_range(report.sending_rate / 3600, 130, 170);
    drain(&world, HOUR);
    end(&world);
}

TEST(a_known_fault_costs_few_requests_and_delays_no_healthy_point)
{
    for (enum kind kind = CONFLICT; kind <= NEW_SERIES; kind++) {
        struct world world = {.seed = kind,
                              .latency = 10 * MILLISECOND,
                              .line_size = 100,
                              .file_lines = 200,
                              .file_interval = SECOND};
        db.bad_share[kind] = 0.2;
        begin(&world);
        run_for(&world, MINUTE);
        world.request_total = 0;
        world.file_total = 0;
        db.max_delay = 0;
        run_for(&world, 20 * MINUTE);
        check(&world, world.request_total <= 5 * world.file_total / 2);
        check(&world, db.max_delay < SECOND && !world.was_behind);
        check(&world, world_state(&world) == QUEUE_DROPPING);
        drain(&world, MINUTE);
        end(&world);
    }
}

TEST(an_endpoint_that_refuses_everything_loses_nothing)
{
    struct world world = {
        .latency = MILLISECOND, .line_size = 100, .file_lines = 200, .file_interval = 20 * SECOND};

    begin(&world);
    run_for(&world, MINUTE);
    world.fault = REFUSES_ALL;
    run_for(&world, HOUR);
    /* About 70 requests for each file, and for each back-off of 15 to 30 s. */
    check(&world, world.request_total < 4 * HOUR / SECOND);
    check(&world, world_state(&world) == QUEUE_REFUSING);
    world.fault = NO_FAULT;
    drain(&world, MINUTE);
    end(&world);
}

TEST(dense_bad_lines_with_no_reason_cannot_flood_the_server_or_take_good_ones_along)
{
    struct world world = {
        .latency = MILLISECOND, .line_size = 100, .file_lines = 100, .file_interval = 10 * SECOND};

    db.bad_share[POISON] = 0.7;
    begin(&world);
    run_for(&world, 2 * HOUR);
    world.request_total = 0;
    run_for(&world, 10 * MINUTE);
    check(&world, world.request_total < 5 * (10 * MINUTE / SECOND));
    check(&world, world_state(&world) != QUEUE_OK);
    db.bad_share[POISON] = 0;
    world.file_lines = 1;
    run_for(&world, DAY);
    drain(&world, MINUTE);
    end(&world);
}

TEST(only_an_operator_ends_a_wait_that_the_server_asked_for)
{
    struct world world = {.latency = MILLISECOND, .line_size = 100, .file_lines = 1};

    begin(&world);
    publish(&world);
    run_steps(&world);
    world.requests[0].answer = (struct answer){503, "busy", DAY};
    world.now = world.requests[0].due;
    deliver_replies(&world);
    policy_wake(&world.policy, false);
    assert_int_equal(run_steps(&world), world.now + DAY);
    assert_int_equal(policy_report(&world.policy, world.now).retry_at, world.now + DAY);
    policy_wake(&world.policy, true);
    drain(&world, SECOND);
    end(&world);
}

TEST(a_source_whose_every_point_is_lost_is_never_ok_however_seldom_it_writes)
{
    static const int64_t INTERVALS[] = {61 * SECOND, 10 * MINUTE, 55 * MINUTE};

    for (size_t i = 0; i < COUNT_OF(INTERVALS); i++) {
        struct world world = {
            .latency = MILLISECOND, .line_size = 100, .file_lines = 2, .file_interval = 5 * SECOND};
        begin(&world);
        for (int run = 0; run < 3; run++) {
            world.sequence_share = db.bad_share[CONFLICT] = 1;
            run_for(&world, SECOND);
            world.sequence_share = db.bad_share[CONFLICT] = 0;
            for (int64_t waited = 0; waited < INTERVALS[i]; waited += 5 * SECOND) {
                run_for(&world, 5 * SECOND);
                check(&world, world_state(&world) == QUEUE_DROPPING);
            }
        }
        run_for(&world, 2 * HOUR);
        check(&world, world_state(&world) == QUEUE_OK);
        end(&world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_worlds_lose_nothing_count_exactly_and_catch_up),
        cmocka_unit_test(late_replies_make_requests_larger),
        cmocka_unit_test(requests_run_side_by_side_when_the_largest_is_not_enough),
        cmocka_unit_test(a_narrow_link_makes_requests_smaller_and_wastes_nothing),
        cmocka_unit_test(an_endpoint_that_is_too_slow_is_behind_with_its_rates),
        cmocka_unit_test(a_known_fault_costs_few_requests_and_delays_no_healthy_point),
        cmocka_unit_test(an_endpoint_that_refuses_everything_loses_nothing),
        cmocka_unit_test(
            dense_bad_lines_with_no_reason_cannot_flood_the_server_or_take_good_ones_along),
        cmocka_unit_test(a_source_whose_every_point_is_lost_is_never_ok_however_seldom_it_writes),
        cmocka_unit_test(only_an_operator_ends_a_wait_that_the_server_asked_for),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
