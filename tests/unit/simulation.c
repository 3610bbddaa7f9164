#include "simulation.h"

#include <math.h>

uint64_t seed_count(uint64_t usual)
{
    const char *wanted = getenv("STATSPOOL_SEEDS");

    return wanted != NULL ? strtoull(wanted, NULL, 10) : usual;
}

uint64_t next_random(struct world *world)
{
    world->random = world->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return world->random >> 24;
}

double uniform(struct world *world)
{
    return (double)(next_random(world) % 1000000) / 1000000;
}

double between(struct world *world, double low, double high)
{
    return low * pow(high / low, uniform(world));
}

static struct instant instant_of(const struct world *world)
{
    return (struct instant){world->now + WALL_OFFSET, world->now};
}

/* The queue */

static struct batch insert_file(struct world *world, uint32_t *points, size_t count, int64_t time,
                                bool in_sequence)
{
    const uint64_t id = (next_random(world) & UINT32_MAX) | (uint64_t)!in_sequence << 32;
    const struct batch batch = {time, id, (uint32_t)count, (uint32_t)(count * world->line_size)};
    size_t at = world->file_count++;

    world->files = xgrow(world->files, at, &world->file_capacity, sizeof *world->files);
    for (; at > 0 && batch_compare(&world->files[at - 1], &batch) > 0; at--)
        world->files[at] = world->files[at - 1];
    world->files[at] = (struct file){batch, points};
    world->stale = true;
    return batch;
}

void add_file(struct world *world, uint32_t *points, size_t count, int64_t time, bool in_sequence)
{
    insert_file(world, points, count, time, in_sequence);
    world->file_total++;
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

void publish(struct world *world)
{
    uint32_t *points = xcalloc(world->file_lines, sizeof *points);

    world->making_sequence = world->sequence_share > 0 && uniform(world) < world->sequence_share;
    for (size_t i = 0; i < world->file_lines; i++) {
        points[i] = world->point_count++;
        world->model->make_point(world, points[i]);
    }
    /* No two files have one time, as on a real clock. */
    add_file(world, points, world->file_lines, instant_of(world).wall + (int64_t)world->file_total,
             world->making_sequence);
}

/* As the janitor does, behind the sender's back. */
static void join_two_files(struct world *world)
{
    struct file *first = &world->files[next_random(world) % (world->file_count - 1)];
    const struct batch one = first[0].batch;
    const struct batch other = first[1].batch;

    if (first[0].locked || first[1].locked || one.text_size + other.text_size > BATCH_TEXT_TARGET ||
        batch_is_in_sequence(&one) != batch_is_in_sequence(&other))
        return;
    uint32_t *points = xcalloc(one.points + other.points, sizeof *points);
    memcpy(points, first[0].points, one.points * sizeof *points);
    memcpy(points + one.points, first[1].points, other.points * sizeof *points);
    remove_file(world, first);
    remove_file(world, first);
    insert_file(world, points, one.points + other.points, one.time, batch_is_in_sequence(&one));
}

static void expire_files(struct world *world)
{
    while (world->max_age != 0 && world->file_count > 0 &&
           instant_of(world).wall - world->files[0].batch.time > world->max_age) {
        world->expired += world->files[0].batch.points;
        remove_file(world, world->files);
        world->stale = true;
    }
}

/* The link and the server */

static struct answer answer(struct world *world, const struct job *job, struct request *request,
                            size_t size)
{
    if (world->fault == DOWN)
        return (struct answer){.outcome = HTTP_UNREACHABLE};
    if (world->fault == BUSY)
        return (struct answer){503, "busy", (int64_t)(next_random(world) % 90) * SECOND};
    if (world->fault == BROKEN || uniform(world) < world->error_share)
        return (struct answer){500, "out of bounds"};
    if (world->fault == REFUSES_ALL)
        return (struct answer){400, "no"};
    if (size > world->size_limit)
        return (struct answer){413};

    const struct answer real = world->model->write(world, job, request);
    return world->fault == LOSES_REPLIES ? (struct answer){.outcome = HTTP_BROKEN} : real;
}

/* The driver */

static void read_job(struct world *world, struct job *job, struct request *request)
{
    struct job_contents contents = {.lines = xcalloc(job->files.count, sizeof *contents.lines)};
    size_t count = 0;

    request->text.length = 0;
    request->points.length = 0;
    for (size_t i = 0; i < job->files.count; i++) {
        struct file *file = find_file(world, &job->files.items[i]);
        if (file == NULL && job->lane == LANE_SEQUENCE)
            break;
        if (file == NULL)
            continue;
        file->locked = true;
        contents.lines[contents.files.count] =
            (struct line_range){count, count + file->batch.points};
        count += file->batch.points;
        batch_list_add(&contents.files, &file->batch);
        contents.size += file->batch.text_size;
        buf_add(&request->points, file->points, file->batch.points * sizeof *file->points);
        for (size_t line = 0; job->by_lines && line < file->batch.points; line++)
            world->model->add_line(world, file->points[line], &request->text);
    }
    contents.text = buf_span(&request->text);
    policy_read(&world->policy, job, &contents, instant_of(world));
}

static void send_job(struct world *world, const struct job *job, struct request *request)
{
    const struct protocol *protocol = world->session.protocol;
    size_t parallel = 1;

    buf_free(&request->body.storage);
    request->body = (struct request_body){.points = job->outcome.line_count};
    if (job->by_lines)
        protocol->encode(&world->session, &(struct payload){job->search}, &request->body);
    const size_t size = world->model->request_size(world, job, request);
    for (size_t i = 0; i < POLICY_JOBS; i++)
        parallel += world->requests[i].due != 0 ? 1 : 0;
    check(world, size <= protocol->max_size && (parallel == 1 || !world->ordered));
    world->max_parallel = MAX(world->max_parallel, parallel);
    world->last_size = size;
    world->request_total++;
    request->answer = answer(world, job, request, size);
    request->started = world->now;
    request->due = world->now + MILLISECOND;
    if (world->fault != DOWN) {
        world->byte_total += world->fault == NO_FAULT ? size : 0;
        world->link_free_at = MAX(world->link_free_at, world->now) +
                              (int64_t)((double)size / COMPRESSION / world->bandwidth * SECOND);
        request->due = world->link_free_at + MAX(world->latency, 1) +
                       (int64_t)(uniform(world) * (double)world->jitter);
    }
    if (protocol->encode_ahead != NULL && next_random(world) % 4 != 0 &&
        !protocol->encode_ahead(job->search))
        policy_read_ahead(&world->policy);
}

static void finish_file(struct world *world, const struct job *job, size_t index,
                        struct job_result *result)
{
    struct file *file = find_file(world, &job->files.items[index]);
    const struct line_range lines = job->lines != NULL ? job->lines[index] : (struct line_range){0};
    struct batch batch = job->files.items[index];
    size_t pending = 0;

    if (file == NULL)
        return;
    file->locked = false;
    uint32_t *points = xcalloc(batch.points, sizeof *points);
    for (size_t line = lines.first; line < lines.end; line++) {
        const enum fate fate = outcome_fate(&job->outcome, line);
        if (fate < FATE_SENT) {
            points[pending++] = file->points[line - lines.first];
            continue;
        }
        world->fates.of[fate]++;
        world->model->check_fate(world, file->points[line - lines.first], fate);
    }
    const bool is_changed = pending < lines.end - lines.first;
    if (is_changed)
        remove_file(world, file);
    if (is_changed && pending > 0)
        batch = insert_file(world, points, pending, batch.time, batch_is_in_sequence(&batch));
    else
        free(points);
    if (!is_changed || pending > 0)
        result->remainders[result->count++] = (struct remainder){batch, lines};
}

static void finish_job(struct world *world, struct job *job)
{
    struct job_result result = {xcalloc(job->files.count, sizeof *result.remainders)};

    for (size_t i = 0; i < job->files.count; i++)
        finish_file(world, job, i, &result);
    policy_finished(&world->policy, job, &result, world->now);
    free(result.remainders);
}

static void list_queue(struct world *world)
{
    struct queue_listing listing = {.gapless = world->file_count};

    for (size_t i = 0; i < world->file_count; i++)
        batch_list_add(&listing.files, &world->files[i].batch);
    world->stale = false;
    policy_listing(&world->policy, &listing, world->expired, world->now);
    batch_list_free(&listing.files);
}

int64_t run_steps(struct world *world)
{
    for (;;) {
        if (world->stale || world->policy.needs_listing)
            list_queue(world);
        const struct step step = policy_next(&world->policy, instant_of(world));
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

void deliver_replies(struct world *world)
{
    for (size_t i = 0; i < POLICY_JOBS; i++) {
        struct request *request = &world->requests[i];
        if (request->due == 0 || request->due > world->now)
            continue;
        const struct http_reply reply = {request->answer.outcome, request->answer.status,
                                         span_of(request->answer.text),
                                         request->answer.retry_after};
        struct verdict verdict =
            world->session.protocol->classify(&world->session, &request->body, &reply, world->now);
        request->due = 0;
        job_take_reply(&world->policy.jobs[i], &verdict, "reply", world->now - request->started,
                       instant_of(world));
        verdict_free(&verdict);
    }
}

static void start_sender(struct world *world)
{
    world->session = (struct protocol_session){.spool_dir = world->spool_dir, .queue = "main"};
    protocol_session_open(&world->session, world->endpoint, STREAM_POINTS);
    policy_init(&world->policy, &(struct policy_options){&world->session, world->ordered, TIMEOUT,
                                                         next_random(world), instant_of(world)});
}

static void stop_sender(struct world *world, bool crash)
{
    for (size_t i = 0; i < POLICY_JOBS; i++)
        world->requests[i].due = 0;
    if (crash) {
        world->session.spool_dir = NULL;
    } else {
        policy_stop(&world->policy);
        run_steps(world);
    }
    for (size_t i = 0; i < world->file_count; i++)
        world->files[i].locked = false;
    policy_free(&world->policy);
    protocol_session_close(&world->session);
}

void restart_sender(struct world *world, bool crash)
{
    stop_sender(world, crash);
    start_sender(world);
}

static void change_fault(struct world *world)
{
    const int64_t duration = (int64_t)between(world, SECOND, HOUR);

    world->fault = world->fault == NO_FAULT ? 1 + next_random(world) % world->last_fault : NO_FAULT;
    world->fault_ends =
        world->now + (world->fault == NO_FAULT ? 20 * MINUTE + 3 * duration : duration);
    world->outage_time += world->fault != NO_FAULT ? duration : 0;
    if (next_random(world) % 4 == 0)
        restart_sender(world, false);
}

void run_for(struct world *world, int64_t duration)
{
    const int64_t end = world->now + duration;

    for (int64_t next_file = world->now; world->now < end;) {
        if (world->has_outages && world->now >= world->fault_ends)
            change_fault(world);
        if (world->has_outages && world->has_crashes && next_random(world) % 200 == 0)
            restart_sender(world, true);
        if (world->now >= next_file) {
            publish(world);
            expire_files(world);
            next_file += world->file_interval;
            if (world->has_outages && world->file_count > 2 && next_random(world) % 3 == 0)
                join_two_files(world);
        }
        deliver_replies(world);
        const int64_t due = run_steps(world);
        world->was_behind = world->was_behind || world_state(world) == QUEUE_BEHIND;
        check(world, due > world->now);
        world->now = MIN(MIN(due, next_file), end);
    }
}

void drain(struct world *world, int64_t limit)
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

enum queue_state world_state(const struct world *world)
{
    return policy_report(&world->policy, world->now).state;
}

void world_seed(struct world *world)
{
    world->random = world->seed * UINT64_C(0x9e3779b97f4a7c15) + 1;
}

void world_begin(struct world *world)
{
    struct error error;

    if (world->random == 0)
        world_seed(world);
    world->now = START;
    world->size_limit = world->size_limit != 0 ? world->size_limit : SIZE_MAX;
    world->bandwidth = world->bandwidth != 0 ? world->bandwidth : 1e9;
    world->endpoint = endpoint_new("main");
    world->endpoint->target.url = xstrdup(world->model->url);
    assert_true(endpoint_resolve(world->endpoint, &error));
    world->endpoint->compression = COMPRESSION_NONE;
    start_sender(world);
}

void world_end(struct world *world)
{
    stop_sender(world, false);
    check(world, tally_settled(&world->fates) + world->expired == world->point_count);
    for (size_t i = 0; i < POLICY_JOBS; i++) {
        buf_free(&world->requests[i].text);
        buf_free(&world->requests[i].points);
        buf_free(&world->requests[i].body.storage);
    }
    endpoint_free(world->endpoint);
    free(world->files);
}
