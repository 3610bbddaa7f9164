/*
 * The sender's policy against a simulated queue, link and server, in virtual time. Each seed makes
 * a world with its own latency, bandwidth, size limit, bad lines and outages. The server answers as
 * InfluxDB 1 does: it names one cause, counts one shard, and at a limit drops a good line too.
 */
#include "unit.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "send/policy.h"

#define START HOUR
#define MAX_REQUEST (9 * MIB)
#define TIMEOUT (30 * SECOND)
#define COMPRESSION 10
#define SERIES 12

enum kind {
    GOOD,
    CONFLICT, /* a field of the wrong type */
    TOO_OLD,
    NEW_SERIES, /* over the series limit */
    POISON,     /* the whole request is refused, with no reason */
    KIND_COUNT,
};

enum fault {
    NO_FAULT,
    DOWN,
    BUSY,
    BROKEN,
    LOSES_REPLIES,
    REFUSES_ALL,
    FAULT_COUNT,
};

struct point {
    enum kind kind;
    bool stored;
    int64_t published;
};

struct file {
    struct batch batch;
    uint32_t *points;
    bool locked;
};

struct request {
    int64_t started;
    int64_t due; /* 0 if none is under way */
    struct verdict verdict;
    struct buf text; /* of its job */
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): grouped by meaning
struct world {
    uint64_t seed;
    uint64_t random;
    bool ordered;
    int64_t latency;
    int64_t jitter;
    double bandwidth; /* bytes a second on the wire */
    size_t size_limit;
    size_t line_size;
    size_t file_lines;
    int64_t file_interval;
    double bad_share[KIND_COUNT];
    double error_share;
    bool has_outages;

    int64_t now;
    enum fault fault;
    int64_t fault_ends;
    int64_t outage_time;
    int64_t link_free_at;
    struct point *points;
    size_t point_count, point_capacity;
    struct file *files;
    size_t file_count, file_capacity;
    bool stale;
    uint32_t last_stored[SERIES];
    struct policy policy;
    struct request requests[POLICY_JOBS];

    uint64_t made[KIND_COUNT], stored, sent, lost[LOSS_COUNT];
    uint64_t file_total, request_total, byte_total, disorder;
    size_t max_parallel, last_size;
    int64_t max_delay; /* from publishing a good point to storing it */
    bool was_behind;
};

#define check(world, condition)                                                \
    do {                                                                       \
        if (!(condition))                                                      \
            print_error("seed %" PRIu64 ", at %" PRId64 " s\n", (world)->seed, \
                        (world)->now / SECOND);                                \
        assert_true(condition);                                                \
    } while (0)

static uint64_t next_random(struct world *world)
{
    world->random = world->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return world->random >> 24;
}

static double uniform(struct world *world)
{
    return (double)(next_random(world) % 1000000) / 1000000;
}

/* As likely to be near `low` as near `high`, on a logarithmic scale. */
static double between(struct world *world, double low, double high)
{
    return low * pow(high / low, uniform(world));
}

/* The queue */

static void add_file(struct world *world, uint32_t *points, size_t count, int64_t time)
{
    const struct batch batch = {time, next_random(world), (uint32_t)count,
                                (uint32_t)(count * world->line_size)};
    size_t at = world->file_count++;

    world->files = xgrow(world->files, at, &world->file_capacity, sizeof *world->files);
    for (; at > 0 && batch_compare(&world->files[at - 1], &batch) > 0; at--)
        world->files[at] = world->files[at - 1];
    world->files[at] = (struct file){batch, points};
    world->stale = true;
}

static struct file *find_file(const struct world *world, const struct batch *batch)
{
    return bsearch(batch, world->files, world->file_count, sizeof *world->files, batch_compare);
}

static void remove_file(struct world *world, struct file *file)
{
    free(file->points);
    memmove(file, file + 1, (size_t)(world->files + --world->file_count - file) * sizeof *file);
}

static void publish(struct world *world)
{
    uint32_t *points = xcalloc(world->file_lines, sizeof *points);

    for (size_t i = 0; i < world->file_lines; i++) {
        enum kind kind = GOOD;
        for (enum kind bad = CONFLICT; bad < KIND_COUNT; bad++)
            kind = world->bad_share[bad] > 0 && uniform(world) < world->bad_share[bad] ? bad : kind;
        world->points =
            xgrow(world->points, world->point_count, &world->point_capacity, sizeof *world->points);
        world->points[world->point_count] = (struct point){kind, false, world->now};
        points[i] = (uint32_t)world->point_count++;
        world->made[kind]++;
    }
    add_file(world, points, world->file_lines, world->now);
    world->file_total++;
}

/* As the janitor does, behind the sender's back. */
static void join_two_files(struct world *world)
{
    struct file *first = &world->files[next_random(world) % (world->file_count - 1)];
    const struct batch one = first[0].batch;
    const struct batch other = first[1].batch;

    if (first[0].locked || first[1].locked || one.text_size + other.text_size > BATCH_TEXT_TARGET)
        return;
    uint32_t *points = xcalloc(one.points + other.points, sizeof *points);
    memcpy(points, first[0].points, one.points * sizeof *points);
    memcpy(points + one.points, first[1].points, other.points * sizeof *points);
    remove_file(world, first);
    remove_file(world, first);
    add_file(world, points, one.points + other.points, one.time);
}

/* Every line has the same size, and starts its fields with its number. */
static void add_line(const struct world *world, uint32_t number, struct buf *out)
{
    const struct point *point = &world->points[number];
    char *line = buf_room(out, world->line_size);
    char end[32];
    const size_t end_size = (size_t)sprintf(
        end, " %" PRId64 "\n", point->published - (point->kind == TOO_OLD ? 400 * DAY : 0));
    const size_t start_size =
        (size_t)sprintf(line, "m%u,s=%u n=%u,v=1%s,pad=", number % 3,
                        point->kind == NEW_SERIES ? SERIES + number : number % SERIES, number,
                        point->kind == CONFLICT ? "i" : "");

    memset(line + start_size, '0', world->line_size - start_size - end_size);
    memcpy(line + world->line_size - end_size, end, end_size);
    out->length += world->line_size;
}

static uint32_t *numbers_of(const struct world *world, const struct buf *text, size_t *count)
{
    *count = text->length / world->line_size;
    uint32_t *numbers = xcalloc(*count, sizeof *numbers);
    for (size_t i = 0; i < *count; i++) {
        const char *space = memchr(text->data + i * world->line_size, ' ', world->line_size);
        numbers[i] = (uint32_t)strtoul(space + strlen(" n="), NULL, 10);
    }
    return numbers;
}

/* The server */

static void store(struct world *world, uint32_t number)
{
    struct point *point = &world->points[number];

    if (point->stored)
        return;
    point->stored = true;
    world->stored++;
    world->max_delay = MAX(world->max_delay, world->now - point->published);
    world->disorder += number < world->last_stored[number % SERIES] ? 1 : 0;
    world->last_stored[number % SERIES] = number;
}

static struct verdict write_points(struct world *world, const uint32_t *numbers, size_t count)
{
    struct verdict verdict = {ACTION_PARTIAL, QUEUE_REFUSING, .field = "v", .type = FIELD_INTEGER};
    size_t of_kind[KIND_COUNT] = {0};
    const struct point *named = NULL;

    for (size_t i = 0; i < count; i++) {
        const struct point *point = &world->points[numbers[i]];
        of_kind[point->kind]++;
        if (named == NULL && (point->kind == CONFLICT || point->kind == NEW_SERIES)) {
            named = point;
            sprintf(verdict.measurement, "m%u", numbers[i] % 3);
        }
    }
    if (of_kind[POISON] > 0)
        return (struct verdict){ACTION_SPLIT, QUEUE_REFUSING};
    /* A server that drops good lines at will has no order to keep, so the ordered one drops all. */
    for (size_t i = of_kind[NEW_SERIES] == 0 ? 0 : world->ordered ? count : 1; i < count; i++)
        if (world->points[numbers[i]].kind == GOOD)
            store(world, numbers[i]);
    if (of_kind[GOOD] == count)
        return (struct verdict){ACTION_DONE};
    if (named == NULL) {
        verdict.cause = CAUSE_TOO_OLD;
        verdict.dropped = of_kind[TOO_OLD];
        return verdict;
    }
    verdict.cause = named->kind == CONFLICT ? CAUSE_FIELD_TYPE : CAUSE_SERIES_LIMIT;
    for (size_t i = 0; i < count; i++) {
        const struct point *point = &world->points[numbers[i]];
        if (point->published / HOUR == named->published / HOUR && point->kind == named->kind)
            verdict.dropped++;
    }
    return verdict;
}

static struct verdict answer(struct world *world, const uint32_t *numbers, size_t count)
{
    if (world->fault == DOWN)
        return (struct verdict){ACTION_WAIT, QUEUE_UNREACHABLE};
    if (world->fault == BUSY)
        return (struct verdict){ACTION_YIELD, QUEUE_OVERLOADED,
                                (int64_t)(next_random(world) % 90) * SECOND};
    if (world->fault == BROKEN || uniform(world) < world->error_share)
        return (struct verdict){ACTION_RETRY, QUEUE_OVERLOADED};
    if (world->fault == REFUSES_ALL)
        return (struct verdict){ACTION_SPLIT, QUEUE_REFUSING};
    if (count * world->line_size > world->size_limit)
        return (struct verdict){ACTION_SHRINK, QUEUE_REFUSING};

    const struct verdict verdict = write_points(world, numbers, count);
    return world->fault == LOSES_REPLIES ? (struct verdict){ACTION_RETRY, QUEUE_UNREACHABLE}
                                         : verdict;
}

/* The driver */

static void read_job(struct world *world, struct job *job, struct request *request)
{
    struct job_contents contents = {0};

    request->text.length = 0;
    for (size_t i = 0; i < job->files.count; i++) {
        struct file *file = find_file(world, &job->files.items[i]);
        if (file == NULL && world->ordered)
            break;
        if (file == NULL)
            continue;
        file->locked = true;
        batch_list_add(&contents.files, &file->batch);
        contents.points += file->batch.points;
        contents.size += file->batch.text_size;
        for (size_t line = 0; job->by_lines && line < file->batch.points; line++)
            add_line(world, file->points[line], &request->text);
    }
    contents.text = buf_span(&request->text);
    policy_read(&world->policy, job, &contents);
}

static uint32_t *numbers_of_request(const struct world *world, const struct job *job, size_t *count)
{
    struct buf bytes = {0};

    if (job->by_lines) {
        bisect_add_part(&job->bisection, &bytes);
        uint32_t *numbers = numbers_of(world, &bytes, count);
        buf_free(&bytes);
        return numbers;
    }
    for (size_t i = 0; i < job->files.count; i++) {
        const struct file *file = find_file(world, &job->files.items[i]);
        buf_add(&bytes, file->points, file->batch.points * sizeof *file->points);
    }
    *count = bytes.length / sizeof(uint32_t);
    return (void *)bytes.data;
}

static void send_job(struct world *world, const struct job *job, struct request *request)
{
    size_t count = 0;
    size_t parallel = 1;
    uint32_t *numbers = numbers_of_request(world, job, &count);
    const size_t size = count * world->line_size;

    for (size_t i = 0; i < POLICY_JOBS; i++)
        parallel += world->requests[i].due != 0 ? 1 : 0;
    check(world, count > 0 && size <= MAX_REQUEST && (parallel == 1 || !world->ordered));
    world->max_parallel = MAX(world->max_parallel, parallel);
    world->last_size = size;
    world->request_total++;
    request->verdict = answer(world, numbers, count);
    request->started = world->now;
    request->due = world->now + MILLISECOND;
    if (world->fault != DOWN) {
        world->byte_total += world->fault == NO_FAULT ? size : 0;
        world->link_free_at = MAX(world->link_free_at, world->now) +
                              (int64_t)((double)size / COMPRESSION / world->bandwidth * SECOND);
        request->due = world->link_free_at + world->latency +
                       (int64_t)(uniform(world) * (double)world->jitter);
    }
    free(numbers);
}

static void finish_job(struct world *world, struct job *job)
{
    struct buf text = {0};
    struct batch leftover = {0};
    size_t count = 0;

    bisect_add_lines(&job->bisection, FATE_QUARANTINE, &text);
    uint32_t *numbers = numbers_of(world, &text, &count);
    check(world, count == job->outcome.lost[LOSS_REFUSED]);
    for (size_t i = 0; i < count; i++)
        check(world, world->points[numbers[i]].kind != GOOD);
    free(numbers);

    for (size_t i = 0; i < job->files.count; i++) {
        struct file *file = find_file(world, &job->files.items[i]);
        if (file != NULL && job_changes_queue(job))
            remove_file(world, file);
        else if (file != NULL)
            file->locked = false;
    }
    text.length = 0;
    if (job_changes_queue(job) && bisect_add_lines(&job->bisection, FATE_PENDING, &text) > 0) {
        numbers = numbers_of(world, &text, &count);
        add_file(world, numbers, count, job->files.items[0].time);
        for (size_t i = 0; i < world->file_count; i++)
            leftover = world->files[i].points == numbers ? world->files[i].batch : leftover;
    }
    buf_free(&text);
    world->sent += job->outcome.sent;
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        world->lost[loss] += job->outcome.lost[loss];
    check(world, world->sent <= world->stored);
    policy_finished(&world->policy, job, leftover.points > 0 ? &leftover : NULL, NULL, world->now);
}

static void list_queue(struct world *world)
{
    struct batch_list listing = {0};

    for (size_t i = 0; i < world->file_count; i++)
        batch_list_add(&listing, &world->files[i].batch);
    world->stale = false;
    policy_listing(&world->policy, &listing, 0, world->now);
}

/* Does the steps that are due, and returns the time of the next step or reply. */
static int64_t run_steps(struct world *world)
{
    for (;;) {
        if (world->stale || world->policy.needs_listing)
            list_queue(world);
        const struct step step = policy_next(&world->policy, world->now);
        if (step.kind == STEP_WAIT) {
            int64_t due = step.until;
            for (size_t i = 0; i < POLICY_JOBS; i++)
                due = world->requests[i].due != 0 ? MIN(due, world->requests[i].due) : due;
            return due;
        }
        struct request *request = &world->requests[step.job - world->policy.jobs];
        if (step.kind == STEP_READ)
            read_job(world, step.job, request);
        else if (step.kind == STEP_SEND)
            send_job(world, step.job, request);
        else
            finish_job(world, step.job);
    }
}

static void deliver_replies(struct world *world)
{
    for (size_t i = 0; i < POLICY_JOBS; i++) {
        struct request *request = &world->requests[i];
        if (request->due == 0 || request->due > world->now)
            continue;
        request->due = 0;
        policy_reply(&world->policy, &world->policy.jobs[i], &request->verdict, "reply",
                     world->now - request->started, world->now);
    }
}

static void start_sender(struct world *world)
{
    policy_init(&world->policy,
                &(struct policy_options){world->ordered, TIMEOUT, MAX_REQUEST, next_random(world)});
}

static void stop_sender(struct world *world)
{
    for (size_t i = 0; i < POLICY_JOBS; i++)
        world->requests[i].due = 0;
    policy_stop(&world->policy);
    run_steps(world);
    policy_free(&world->policy);
}

static void change_fault(struct world *world)
{
    const int64_t duration = (int64_t)between(world, SECOND, HOUR);
    /* A refusal of everything that begins or ends in mid-search cannot be told from a bad line. */
    const unsigned kinds =
        world->ordered || world->bad_share[POISON] > 0 ? REFUSES_ALL : FAULT_COUNT;

    world->fault = world->fault == NO_FAULT ? 1 + next_random(world) % (kinds - 1) : NO_FAULT;
    world->fault_ends =
        world->now + (world->fault == NO_FAULT ? 20 * MINUTE + 3 * duration : duration);
    world->outage_time += world->fault != NO_FAULT ? duration : 0;
    if (next_random(world) % 4 == 0) {
        stop_sender(world);
        start_sender(world);
    }
}

/* Publishes a file at each interval for `duration`, and sends meanwhile. */
static void run_for(struct world *world, int64_t duration)
{
    const int64_t end = world->now + duration;

    for (int64_t next_file = world->now; world->now < end;) {
        if (world->has_outages && world->now >= world->fault_ends)
            change_fault(world);
        if (world->now >= next_file) {
            publish(world);
            next_file += world->file_interval;
            if (world->has_outages && world->file_count > 2 && next_random(world) % 3 == 0)
                join_two_files(world);
        }
        deliver_replies(world);
        const int64_t due = run_steps(world);
        world->was_behind =
            world->was_behind || policy_report(&world->policy, world->now).state == QUEUE_BEHIND;
        check(world, due > world->now);
        world->now = MIN(MIN(due, next_file), end);
    }
}

/* Runs with no new data until the queue is empty, which must take no longer than `limit`. */
static void drain(struct world *world, int64_t limit)
{
    const int64_t deadline = world->now + limit;

    for (;;) {
        deliver_replies(world);
        const int64_t due = run_steps(world);
        if (world->file_count == 0)
            return;
        check(world, due <= deadline);
        world->now = due;
    }
}

static void begin(struct world *world)
{
    world->random = world->seed * UINT64_C(0x9e3779b97f4a7c15) + 1;
    world->now = START;
    world->size_limit = world->size_limit != 0 ? world->size_limit : SIZE_MAX;
    world->bandwidth = world->bandwidth != 0 ? world->bandwidth : 1e9;
    start_sender(world);
}

/* Checks that every point is accounted for, as what it really is. */
static void end(struct world *world)
{
    check(world, world->stored == world->made[GOOD] && world->sent == world->stored);
    check(world, world->lost[LOSS_REJECTED] == world->made[CONFLICT]);
    check(world, world->lost[LOSS_TOO_OLD] == world->made[TOO_OLD]);
    check(world, world->lost[LOSS_REFUSED] == world->made[NEW_SERIES] + world->made[POISON]);
    check(world, world->disorder == 0 || !world->ordered);
    stop_sender(world);
    for (size_t i = 0; i < POLICY_JOBS; i++)
        buf_free(&world->requests[i].text);
    free(world->points);
    free(world->files);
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
        world->bad_share[kind] = next_random(world) % 3 == 0 ? between(world, 0.001, 0.05) : 0;
    world->error_share = next_random(world) % 4 == 0 ? between(world, 0.001, 0.05) : 0;
    world->has_outages = true;
}

TEST(random_worlds_lose_nothing_count_exactly_and_catch_up)
{
    const char *wanted = getenv("STATSPOOL_SEEDS");
    const uint64_t seeds = wanted != NULL ? strtoull(wanted, NULL, 10) : 150;

    for (uint64_t seed = 1; seed <= seeds; seed++) {
        struct world world = {.seed = seed};
        begin(&world);
        make_random(&world);
        stop_sender(&world);
        start_sender(&world);
        run_for(&world, 20 * HOUR);

        /* With the faults over, it catches up while data keeps coming. */
        world.has_outages = false;
        world.fault = NO_FAULT;
        run_for(&world, 2 * HOUR);
        check(&world, world.file_count <= 5);

        /* The last refused lines need the acceptance of other data. */
        memset(world.bad_share, 0, sizeof world.bad_share);
        run_for(&world, HOUR);
        drain(&world, MINUTE);

        const uint64_t bad = world.point_count - world.made[GOOD];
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
        world.max_delay = 0;
        run_for(&world, 20 * MINUTE);
        check(&world, world.max_delay <= 2 * world.latency);
        check(&world, policy_report(&world.policy, world.now).state == QUEUE_OK);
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
    world.max_delay = 0;
    run_for(&world, 10 * MINUTE);
    check(&world, world.max_parallel > 1 && world.max_delay <= 3 * world.latency);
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
        assert_int_equal(policy_report(&world.policy, world.now).state, QUEUE_BEHIND);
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
        world.bad_share[kind] = 0.2;
        begin(&world);
        run_for(&world, MINUTE);
        world.request_total = 0;
        world.file_total = 0;
        world.max_delay = 0;
        run_for(&world, 20 * MINUTE);
        check(&world, world.request_total <= 5 * world.file_total / 2);
        check(&world, world.max_delay < SECOND && !world.was_behind);
        check(&world, policy_report(&world.policy, world.now).state == QUEUE_DROPPING);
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
    check(&world, policy_report(&world.policy, world.now).state == QUEUE_REFUSING);
    world.fault = NO_FAULT;
    drain(&world, MINUTE);
    end(&world);
}

TEST(dense_bad_lines_with_no_reason_cannot_flood_the_server_or_take_good_ones_along)
{
    struct world world = {
        .latency = MILLISECOND, .line_size = 100, .file_lines = 100, .file_interval = 10 * SECOND};

    world.bad_share[POISON] = 0.7;
    begin(&world);
    run_for(&world, 2 * HOUR);
    world.request_total = 0;
    run_for(&world, 10 * MINUTE);
    check(&world, world.request_total < 5 * (10 * MINUTE / SECOND));
    check(&world, policy_report(&world.policy, world.now).state != QUEUE_OK);
    world.bad_share[POISON] = 0;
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
    world.requests[0].verdict = (struct verdict){ACTION_YIELD, QUEUE_OVERLOADED, DAY};
    world.now = world.requests[0].due;
    deliver_replies(&world);
    policy_wake(&world.policy, false);
    assert_int_equal(run_steps(&world), world.now + DAY);
    assert_int_equal(policy_report(&world.policy, world.now).retry_at, world.now + DAY);
    policy_wake(&world.policy, true);
    drain(&world, SECOND);
    end(&world);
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
        cmocka_unit_test(only_an_operator_ends_a_wait_that_the_server_asked_for),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
