/* The functions are in the order of a job's life: start, read, finish. send/policy/job.c does the
 * sending.
 */
#include "send/policy/policy.h"

#include "base/text.h"
#include "line/group.h"

/* A backlog that has lasted this long, plus two replies, is more than the wait for a reply. */
#define BEHIND_TIME (15 * SECOND)

enum {
    FILES_GROWTH = 32, /* of a lane's `max_files`, after each success */

    /* With so many points in the retry queue, a file in sequence that fails holds up its lane. */
    MAX_HELD_POINTS = 250000,
};

void policy_init(struct policy *policy, const struct policy_options *options)
{
    *policy = (struct policy){
        .needs_listing = true,
        .session = options->session,
        .health = health_new(options->seed),
        .sizing = request_size_new(options->timeout, options->session->protocol->max_size),
        .max_files = {JOB_MAX_FILES, JOB_MAX_FILES, JOB_MAX_FILES, 1},
        .losses = {.started = options->now.wall},
    };
    worklist_init(&policy->worklist, options->all_in_sequence);
    if (queue_state_is_stalled(options->state))
        health_stall(&policy->health, options->state, options->error);
}

void policy_free(struct policy *policy)
{
    for (size_t i = 0; i < POLICY_JOBS; i++)
        job_free(&policy->jobs[i]);
    worklist_free(&policy->worklist);
}

/* The queue */

/* One job can hold a whole backlog, which it then sends in many requests. */
static bool has_backlog(const struct policy *policy, int64_t now)
{
    for (const struct job *job = policy->jobs; job < policy->jobs + POLICY_JOBS; job++)
        if (job->lane != LANE_RETRY &&
            (job->awaits_turn || job->size > request_size_limit(&policy->sizing, now)))
            return true;
    return worklist_has_waiting(&policy->worklist);
}

/* A job that waits through an outage must not send what has expired meanwhile. */
static void end_jobs_without_files(struct policy *policy, const struct batch_list *listed)
{
    for (struct job *job = policy->jobs; job < policy->jobs + POLICY_JOBS; job++)
        if (job->state == JOB_READY &&
            (listed->count == 0 || bsearch(job->files.items, listed->items, listed->count,
                                           sizeof *listed->items, batch_compare) == NULL))
            job_end(job, ENDED_PAUSED);
}

void policy_listing(struct policy *policy, const struct queue_listing *listing, uint64_t discarded,
                    int64_t now)
{
    worklist_update(&policy->worklist, listing);
    end_jobs_without_files(policy, &listing->files);
    policy->needs_listing = false;
    if (policy->listing_failed || policy->worklist.points == 0)
        health_clear_disk_error(&policy->health);
    policy->listing_failed = false;
    if (!has_backlog(policy, now) || health_is_stalled(&policy->health)) {
        policy->throughput = (struct throughput){0};
        return;
    }
    const struct throughput_sample sample = {now, policy->worklist.points, policy->removed,
                                             discarded};
    throughput_add(&policy->throughput, sample, BEHIND_TIME + 2 * policy->sizing.latency);
}

static void request_listing(struct policy *policy)
{
    worklist_clear_waiting(&policy->worklist);
    policy->needs_listing = true;
}

void policy_listing_failed(struct policy *policy, const char *error, int64_t now)
{
    policy->listing_failed = true;
    health_stall(&policy->health, QUEUE_DISK_ERROR, error);
    health_back_off(&policy->health, &policy->health.backoff, QUEUE_DISK_ERROR, now);
    request_listing(policy);
}

/* Choosing a lane */

static size_t count_jobs(const struct policy *policy, enum lane lane)
{
    size_t count = 0;

    for (size_t i = 0; i < POLICY_JOBS; i++)
        count += policy->jobs[i].state != JOB_FREE && policy->jobs[i].lane == lane ? 1 : 0;
    return count;
}

static size_t count_jobs_in_any_order(const struct policy *policy)
{
    return count_jobs(policy, LANE_NEWEST) + count_jobs(policy, LANE_OLDEST);
}

/* A further job must be worth its while: it has a full request, and there is time to spare. */
static bool has_room(const struct policy *policy, enum lane lane, int64_t now)
{
    const size_t in_any_order = count_jobs_in_any_order(policy);
    const size_t in_sequence = count_jobs(policy, LANE_SEQUENCE);
    const size_t target = request_size_target(&policy->sizing, now);

    if (health_is_stalled(&policy->health))
        return in_any_order + in_sequence == 0;
    if (lane == LANE_SEQUENCE)
        return in_sequence == 0 || (in_sequence == 1 && policy->may_read_ahead &&
                                    policy->worklist.sequence.size >= target / 2);
    return in_any_order == 0 ||
           (in_any_order < MAX_SIDE_BY_SIDE && policy->worklist.any_order.size >= target &&
            request_size_is_latency_bound(&policy->sizing, now));
}

bool policy_wants_files(const struct policy *policy, int64_t now)
{
    return now >= health_due(&policy->health) &&
           (has_room(policy, LANE_SEQUENCE, now) ||
            (!policy->worklist.all_in_sequence && has_room(policy, policy->end, now)));
}

/* Returns LANE_COUNT if no job can start. While the endpoint fails, the two kinds take turns. */
static enum lane choose_lane(const struct policy *policy, int64_t now)
{
    const enum lane lanes[] = {policy->end, LANE_SEQUENCE};

    for (size_t i = 0; now >= health_due(&policy->health) && i < COUNT_OF(lanes); i++) {
        const enum lane lane = lanes[(i + policy->health.backoff.failures) % COUNT_OF(lanes)];
        if (worklist_peek(&policy->worklist, lane) != NULL && has_room(policy, lane, now))
            return lane;
    }
    return LANE_COUNT;
}

/* Starting a job */

/* A job that cannot get out of the way takes in further files, to see if the endpoint takes those.
 */
static void take_files(struct policy *policy, struct job *job, int64_t now)
{
    const size_t target = request_size_target(&policy->sizing, now);
    const size_t min_files = !job->may_defer && policy->health.failure_state == QUEUE_REFUSING
                                 ? MIN(policy->health.backoff.failures, MAX_SEARCH_GROWTH) + 1
                                 : 1;

    for (const struct batch *batch;
         (batch = worklist_peek(&policy->worklist, job->lane)) != NULL;) {
        const bool is_full = job->files.count >= policy->max_files[job->lane] ||
                             job->size + batch->text_size > target;
        if (is_full && (job->files.count >= min_files || job->size > policy->sizing.max))
            break;
        job->size += batch->text_size;
        worklist_take(&policy->worklist, job->lane, &job->files, &job->marks);
    }
    if (job->files.count > 1)
        qsort(job->files.items, job->files.count, sizeof *job->files.items, batch_compare);
}

static enum line_order order_of(const struct worklist *backlog, const struct batch *file)
{
    if (backlog->all_in_sequence)
        return KEEP_SERIES_ORDER;
    return batch_is_in_sequence(file) ? KEEP_POINT_ORDER : KEEP_NO_ORDER;
}

static bool needs_lines(struct policy *policy, const struct job *job, int64_t now)
{
    /* It may have to wait for a point in the retry queue, or to take its own points there. */
    const bool needs_points = job->order == KEEP_POINT_ORDER && (policy->worklist.held_points > 0 ||
                                                                 job->marks.first_failure != NEVER);

    return needs_points || job->lane == LANE_RETRY ||
           job->size > request_size_limit(&policy->sizing, now) ||
           !policy->session->protocol->takes_whole_files(policy->session, now);
}

static struct job *start_job(struct policy *policy, enum lane lane, int64_t now)
{
    const struct worklist *backlog = &policy->worklist;
    struct job *job = policy->jobs;

    while (job->state != JOB_FREE)
        job++;
    *job = (struct job){
        .state = JOB_READ,
        .lane = lane,
        .health = &policy->health,
        .sizing = &policy->sizing,
        .order = order_of(backlog, worklist_peek(backlog, lane)),
        .may_defer = lane != LANE_SEQUENCE ||
                     (!backlog->all_in_sequence && backlog->held_points < MAX_HELD_POINTS),
        .awaits_turn = lane == LANE_SEQUENCE && count_jobs(policy, lane) > 0,
        .started = now,
        .marks = {NEVER, NEVER},
    };
    take_files(policy, job, now);
    job->by_lines = needs_lines(policy, job, now);
    if (lane == policy->end)
        policy->end = lane == LANE_NEWEST ? LANE_OLDEST : LANE_NEWEST;
    policy->may_read_ahead = false;
    if (!has_backlog(policy, now))
        policy->throughput = (struct throughput){0};
    return job;
}

void policy_read_ahead(struct policy *policy)
{
    policy->may_read_ahead = true;
}

/* Reading its files */

/* Forgets the job's files that `found` lacks. Both lists are in the same order. */
static void keep_found_files(struct policy *policy, struct job *job, struct batch_list found)
{
    size_t next = 0;

    for (size_t i = 0; i < job->files.count; i++) {
        if (next < found.count && found.items[next].id == job->files.items[i].id)
            next++;
        else
            worklist_forget(&policy->worklist, &job->files.items[i]);
    }
    /* The janitor has joined them into a file that the listing lacks. */
    if (found.count < job->files.count)
        request_listing(policy);
    batch_list_free(&job->files);
    job->files = found;
}

/* Holds back each line that would overwrite a point of an older file in the retry queue. */
static void hold_back_overwrites(struct policy *policy, struct job *job)
{
    struct point_set held =
        worklist_points_before(&policy->worklist, &job->files.items[job->files.count - 1]);
    struct span rest = job->text;
    struct span line;

    for (size_t i = 0; held.count > 0 && line_next(&rest, &line); i++)
        if (point_set_has(&held, line_point_hash(line)))
            outcome_set(&job->outcome, i, FATE_HELD);
    point_set_free(&held);
}

void policy_read(struct policy *policy, struct job *job, struct job_contents *contents,
                 struct instant now)
{
    free(job->lines);
    job->lines = NULL;
    if (contents->error != NULL) {
        job_record_failure(job, QUEUE_DISK_ERROR, contents->error);
        job_end(job, job->files.count == 1 && job->may_defer ? ENDED_SUSPECT : ENDED_FAILED);
        batch_list_free(&contents->files);
        free(contents->lines);
        return;
    }
    keep_found_files(policy, job, contents->files);
    job->lines = contents->lines;
    job->size = contents->size;
    job->state = JOB_READY;
    outcome_start(&job->outcome, job->files.count > 0 ? job->lines[job->files.count - 1].end : 0);
    if (job->outcome.line_count == 0) {
        job_end(job, ENDED_COMPLETE);
    } else if (job->by_lines) {
        job->text = contents->text;
        if (job->order == KEEP_POINT_ORDER)
            hold_back_overwrites(policy, job);
        job->search = policy->session->protocol->start_search(
            policy->session, &(struct search_input){job->text, &job->outcome, job->order, now});
    }
}

/* The next step */

/* The step that a job is due for. Lowers `*until` if it has to wait. */
static enum step_kind advance_job(struct policy *policy, struct job *job, struct instant now,
                                  int64_t *until)
{
    if (job->state == JOB_READY && policy->stopping)
        job_end(job, ENDED_PAUSED);
    if (job->state == JOB_READY && !job->awaits_turn) {
        /* A long search frees its lane for fresh data, if it can become the retry job. */
        if (job->failures >= QUICK_FAILURES && job->may_defer &&
            !health_is_stalled(&policy->health) && count_jobs(policy, LANE_RETRY) == 0 &&
            job->order == KEEP_NO_ORDER)
            job->lane = LANE_RETRY;
        const int64_t due = job_choose_request(job, worklist_has_waiting(&policy->worklist), now);
        if (due != 0)
            *until = MIN(*until, due);
        if (job->state == JOB_SENDING)
            return STEP_SEND;
    }
    if (job->state == JOB_READ)
        return STEP_READ;
    return job->state == JOB_FINISH ? STEP_FINISH : STEP_WAIT;
}

/* Once the janitor has joined an older file of the retry queue, that is in the sequence again. */
static bool retry_would_overtake(const struct policy *policy, const struct batch *file)
{
    const struct batch *waiting = worklist_peek(&policy->worklist, LANE_SEQUENCE);
    bool overtakes = policy->needs_listing || (waiting != NULL && waiting->time < file->time);

    for (const struct job *job = policy->jobs; job < policy->jobs + POLICY_JOBS; job++)
        overtakes = overtakes || (job->lane == LANE_SEQUENCE && job->files.count > 0 &&
                                  job->files.items[0].time < file->time);
    return overtakes && batch_is_in_sequence(file);
}

struct step policy_next(struct policy *policy, struct instant now)
{
    const struct endpoint_health *health = &policy->health;
    int64_t until = INT64_MAX;

    for (size_t i = 0; i < POLICY_JOBS; i++) {
        const enum step_kind kind = advance_job(policy, &policy->jobs[i], now, &until);
        if (kind != STEP_WAIT)
            return (struct step){kind, &policy->jobs[i]};
    }
    if (policy->stopping)
        return (struct step){STEP_WAIT, .until = INT64_MAX};

    const enum lane lane = choose_lane(policy, now.mono);
    if (lane != LANE_COUNT)
        return (struct step){STEP_READ, start_job(policy, lane, now.mono)};
    if (now.mono < health_due(health))
        until = MIN(until, health_due(health));

    const struct batch *retry = worklist_peek(&policy->worklist, LANE_RETRY);
    if (retry != NULL && count_jobs(policy, LANE_RETRY) == 0 &&
        !retry_would_overtake(policy, retry)) {
        const int64_t due = health_retry_due(health, worklist_retry_is_new(&policy->worklist));
        if (now.mono >= due)
            return (struct step){STEP_READ, start_job(policy, LANE_RETRY, now.mono)};
        until = MIN(until, due);
    }
    return (struct step){STEP_WAIT, .until = until};
}

/* Finishing a job */

/* When the endpoint returns, dashboards want the present first. But it may take only the past. */
static void fail_endpoint(struct policy *policy, const struct job *job, int64_t now)
{
    struct endpoint_health *health = &policy->health;
    const bool reached_server = job->marks.first_failure != NEVER;

    health_stall(health, job->failure_state, job->failure);
    health_back_off(health, &health->backoff, job->failure_state, now);
    if (reached_server && job->failure_state != QUEUE_REFUSING)
        policy->max_files[job->lane] = 1;
    policy->end = reached_server && health->backoff.failures % PERSISTENT_FAILURES == 0
                      ? LANE_OLDEST
                      : LANE_NEWEST;
}

/* Decides what a job's ending means for the endpoint. Returns whether its lines are to be deferred.
 */
static bool apply_ending(struct policy *policy, const struct job *job, int64_t now)
{
    struct endpoint_health *health = &policy->health;
    const bool is_retry = job->lane == LANE_RETRY;
    const bool all_refused = job->failure_state == QUEUE_REFUSING && job_settled(job) == 0 &&
                             health->accepted == job->marks.first_refusal;

    if (job->ending == ENDED_COMPLETE || job->ending == ENDED_PAUSED) {
        if (is_retry)
            health->retry_backoff = (struct backoff){0};
        else if (job_settled(job) > 0)
            policy->max_files[job->lane] =
                MIN(policy->max_files[job->lane] * FILES_GROWTH, JOB_MAX_FILES);
        return is_retry;
    }
    if (is_retry) {
        if (job_settled(job) > 0)
            health->retry_backoff = (struct backoff){0};
        if (all_refused)
            health_stall(health, QUEUE_REFUSING, job->failure);
        health_back_off(health, &health->retry_backoff, job->failure_state, now);
        return true;
    }
    if (job->ending != ENDED_UNRESOLVED || all_refused ||
        (!job->may_defer && job_settled(job) == 0))
        fail_endpoint(policy, job, now);
    return job->ending != ENDED_FAILED && job->may_defer;
}

/* Consumes the lines of `rest` up to the end of `lines`. `*next` is the index of its first. */
static struct point_set pending_points(const struct job *job, struct line_range lines,
                                       struct span *rest, size_t *next)
{
    struct point_set points = {0};

    for (struct span line; *next < lines.end && line_next(rest, &line); ++*next)
        if (*next >= lines.first && outcome_fate(&job->outcome, *next) < FATE_SENT)
            point_set_add(&points, line_point_hash(line));
    return points;
}

/* They are put at the front of the retry queue, or at its back, so that the oldest comes first. */
static void defer(struct policy *policy, const struct job *job, const struct job_result *result)
{
    const bool had_turn = job->lane == LANE_RETRY;
    struct span rest = job->order == KEEP_POINT_ORDER ? job->text : span_of("");
    size_t next = 0;

    for (size_t i = 0; i < result->count; i++) {
        const struct remainder *remainder = &result->remainders[i];
        worklist_defer(&policy->worklist, &remainder->batch, job->marks, had_turn,
                       pending_points(job, remainder->lines, &rest, &next));
    }
    if (job->failure[0] != '\0')
        text_copy_truncated(policy->hold_reason, sizeof policy->hold_reason, span_of(job->failure));
}

/* The job that was read ahead may go only if nothing is left in front of it. */
static void pass_turn(struct policy *policy, bool is_clear, int64_t now)
{
    for (struct job *job = policy->jobs; job < policy->jobs + POLICY_JOBS; job++) {
        if (job->awaits_turn && !is_clear && job->state == JOB_READY)
            job_end(job, ENDED_PAUSED);
        if (job->awaits_turn)
            job->started = now;
        job->awaits_turn = false;
    }
    policy->may_read_ahead = false;
}

void policy_finished(struct policy *policy, struct job *job, const struct job_result *result,
                     int64_t now)
{
    if (result->error != NULL) {
        job_record_failure(job, QUEUE_DISK_ERROR, result->error);
        job->ending = ENDED_FAILED;
    } else if (job->files.count > 0 && (job_settled(job) > 0 || result->count == 0)) {
        health_clear_disk_error(&policy->health);
    }
    for (size_t i = 0; i < job->files.count; i++) {
        policy->removed += job->files.items[i].points;
        worklist_forget(&policy->worklist, &job->files.items[i]);
        if (job->lines != NULL)
            recent_losses_add(&policy->losses, &job->files.items[i], &job->outcome, job->lines[i],
                              now);
    }
    for (size_t i = 0; i < result->count; i++)
        policy->removed -= result->remainders[i].batch.points;

    if (apply_ending(policy, job, now)) {
        defer(policy, job, result);
    } else if (result->count > 0) {
        for (size_t i = 0; i < result->count; i++)
            worklist_return(&policy->worklist, &result->remainders[i].batch, job->marks);
        request_listing(policy);
    }
    if (job->lane == LANE_SEQUENCE && !job->awaits_turn)
        pass_turn(policy, result->count == 0, now);
    job_free(job);
}

/* Commands and reports */

void policy_wake(struct policy *policy, bool by_operator)
{
    health_wake(&policy->health, by_operator);
    if (by_operator)
        request_size_forget_limits(&policy->sizing);
}

void policy_wind_down(struct policy *policy)
{
    policy->stopping = true;
}

void policy_stop(struct policy *policy)
{
    policy_wind_down(policy);
    for (size_t i = 0; i < POLICY_JOBS; i++)
        if (policy->jobs[i].state != JOB_FREE && policy->jobs[i].state != JOB_FINISH)
            job_end(&policy->jobs[i], ENDED_PAUSED);
}

static bool has_no_fresh_work(const struct policy *policy)
{
    return count_jobs_in_any_order(policy) + count_jobs(policy, LANE_SEQUENCE) == 0 &&
           !worklist_has_waiting(&policy->worklist) && !policy->needs_listing;
}

bool policy_is_idle(const struct policy *policy, int64_t now)
{
    return (now < health_due(&policy->health) && health_is_stalled(&policy->health)) ||
           has_no_fresh_work(policy);
}

bool policy_is_empty(const struct policy *policy)
{
    return has_no_fresh_work(policy) && worklist_peek(&policy->worklist, LANE_RETRY) == NULL;
}

struct policy_report policy_report(const struct policy *policy, int64_t now)
{
    const struct endpoint_health *health = &policy->health;
    const struct throughput *throughput = &policy->throughput;
    struct policy_report report = {QUEUE_OK, "", 0, throughput->incoming, throughput->sending};

    if (health_is_stalled(health)) {
        const bool only_retries = !worklist_has_waiting(&policy->worklist) &&
                                  worklist_peek(&policy->worklist, LANE_RETRY) != NULL;
        report = (struct policy_report){health->failure_state, health->failure,
                                        only_retries ? health_retry_due(health, false)
                                                     : health_due(health)};
    } else if (throughput->is_behind) {
        report.state = QUEUE_BEHIND;
        report.error = "the endpoint takes points too slowly to catch up";
    } else if (policy->worklist.held > 0) {
        report.state = QUEUE_HOLDING;
        report.error = policy->hold_reason;
    } else if (recent_losses_go_on(&policy->losses, now)) {
        report.state = QUEUE_DROPPING;
        report.error = policy->losses.reason;
    }
    if (health->resume_at > now)
        report.retry_at = MAX(report.retry_at, health->resume_at);
    return report;
}
