/* The functions are in the order of a job's life: start, read, send, reply, finish. */
#include "send/policy.h"

#include "base/text.h"

/* Wrong credentials or a missing database need a person, so there is no point in trying sooner. */
#define MISCONFIGURED_WAIT SECOND

/* A job that has settled some lines stops after this long, to count them and to let others go. */
#define TURN_TIME (10 * SECOND)

/* An acceptance shows for this long that the endpoint does not refuse everything. */
#define ACCEPTANCE_LIFETIME MINUTE

/* Losses in two jobs this close together are a fault that goes on. */
#define DROPPING_TIME MINUTE

/* A backlog that has lasted this long, plus two replies, is more than the wait for a reply. */
#define BEHIND_TIME (15 * SECOND)

/*
 * The retry job may have a burst of failed requests, enough to search a large file. After that it
 * gets one a second, so that a fault which repeats cannot flood the server.
 */
#define SEARCH_INTERVAL SECOND
#define SEARCH_BURST (50000 * SEARCH_INTERVAL)

enum {
    QUICK_FAILURES = 8,   /* after these, a job must become the retry job to go on */
    SEARCH_FAILURES = 64, /* a turn lasts this many, and no more while nothing is accepted */
    FAILURES_PER_SERIES = 4,
    MAX_SEARCH_GROWTH = 16,
    PERSISTENT_FAILURES = 4, /* in a row: then the oldest data gets a turn, and a file is suspect */
    FILES_GROWTH = 32,
};

void policy_init(struct policy *policy, const struct policy_options *options)
{
    *policy = (struct policy){
        .needs_listing = true,
        .ordered = options->ordered,
        .random = options->seed,
        .sizing = request_size_new(options->timeout, options->max_size),
        .end = options->ordered ? END_OLDEST : END_NEWEST,
        .max_files = {JOB_MAX_FILES, JOB_MAX_FILES},
        .search_at = INT64_MIN,
    };
    backlog_init(&policy->backlog);
    if (queue_state_is_stalled(options->state)) {
        policy->failure_state = options->state;
        text_copy_truncated(policy->failure, sizeof policy->failure, span_of(options->error));
    }
}

static void free_job(struct job *job)
{
    batch_list_free(&job->files);
    bisect_free(&job->bisection);
    outcome_free(&job->outcome);
    *job = (struct job){0};
}

void policy_free(struct policy *policy)
{
    for (size_t i = 0; i < POLICY_JOBS; i++)
        free_job(&policy->jobs[i]);
    backlog_free(&policy->backlog);
    known_faults_free(&policy->faults);
}

/* The endpoint's health */

static bool is_stalled(const struct policy *policy)
{
    return policy->failure_state != QUEUE_OK;
}

static void back_off(struct policy *policy, struct backoff *backoff, enum queue_state state,
                     int64_t now)
{
    policy->random = span_hash((struct span){(const char *)&policy->random, sizeof policy->random});
    backoff_fail_with(backoff, now, state == QUEUE_MISCONFIGURED ? MISCONFIGURED_WAIT : 0,
                      policy->random);
}

static void set_stalled(struct policy *policy, enum queue_state state, const char *error)
{
    policy->failure_state = state;
    text_copy_truncated(policy->failure, sizeof policy->failure, span_of(error));
    policy->throughput = (struct throughput){0};
}

/* The endpoint has settled some lines, so it is working. */
static void set_working(struct policy *policy)
{
    if (is_stalled(policy))
        policy->retry_backoff = (struct backoff){0};
    if (policy->failure_state != QUEUE_DISK_ERROR) {
        policy->failure_state = QUEUE_OK;
        policy->backoff = (struct backoff){0};
    }
}

static void clear_disk_error(struct policy *policy)
{
    if (policy->failure_state == QUEUE_DISK_ERROR) {
        policy->failure_state = QUEUE_OK;
        policy->backoff = (struct backoff){0};
    }
}

/* Whether the endpoint has stored other data since `mark`, lately, and has not failed since. */
static bool has_accepted_since(const struct policy *policy, uint64_t mark, int64_t now)
{
    return mark != NEVER && policy->accepted > mark &&
           now - policy->accepted_at < ACCEPTANCE_LIFETIME && !is_stalled(policy);
}

/* The queue */

static bool has_waiting_files(const struct policy *policy)
{
    return backlog_peek(&policy->backlog, END_OLDEST) != NULL;
}

/* One job can hold a whole backlog, which it then sends in many requests. */
static bool has_backlog(const struct policy *policy, int64_t now)
{
    for (const struct job *job = policy->jobs; job < policy->jobs + POLICY_JOBS; job++)
        if (!job->is_retry && job->size > request_size_limit(&policy->sizing, now))
            return true;
    return has_waiting_files(policy);
}

void policy_listing(struct policy *policy, struct batch_list *listing, uint64_t discarded,
                    int64_t now)
{
    backlog_update(&policy->backlog, listing);
    policy->needs_listing = false;
    if (policy->listing_failed || policy->backlog.points == 0)
        clear_disk_error(policy);
    policy->listing_failed = false;
    if (!has_backlog(policy, now) || is_stalled(policy)) {
        policy->throughput = (struct throughput){0};
        return;
    }
    const struct throughput_sample sample = {now, policy->backlog.points, policy->removed,
                                             discarded};
    throughput_add(&policy->throughput, sample, BEHIND_TIME + 2 * policy->sizing.latency);
}

static void request_listing(struct policy *policy)
{
    backlog_clear_waiting(&policy->backlog);
    policy->needs_listing = true;
}

void policy_listing_failed(struct policy *policy, const char *error, int64_t now)
{
    policy->listing_failed = true;
    set_stalled(policy, QUEUE_DISK_ERROR, error);
    back_off(policy, &policy->backoff, QUEUE_DISK_ERROR, now);
    request_listing(policy);
}

/* Starting a job */

static size_t count_jobs(const struct policy *policy, bool retry)
{
    size_t count = 0;

    for (size_t i = 0; i < POLICY_JOBS; i++)
        count += policy->jobs[i].state != JOB_FREE && policy->jobs[i].is_retry == retry ? 1 : 0;
    return count;
}

/* Requests run side by side only when larger ones are not possible, and another would be full. */
static bool has_room_for_job(const struct policy *policy, int64_t now)
{
    const size_t running = count_jobs(policy, false);

    if (running == 0)
        return true;
    return running < POLICY_JOBS - 1 && !policy->ordered && !is_stalled(policy) &&
           request_size_is_latency_bound(&policy->sizing, now) &&
           policy->backlog.waiting_size >= request_size_target(&policy->sizing, now);
}

static int64_t job_due(const struct policy *policy)
{
    return MAX(policy->backoff.until, policy->resume_at);
}

/* A file that has had no turn yet does not wait for the back-off that others have caused. */
static int64_t retry_due(const struct policy *policy, bool is_new)
{
    const int64_t backoff = is_new && !is_stalled(policy) ? 0 : policy->retry_backoff.until;

    return MAX(MAX(backoff, policy->search_at), policy->resume_at);
}

bool policy_wants_files(const struct policy *policy, int64_t now)
{
    return now >= job_due(policy) && has_room_for_job(policy, now);
}

static struct job *new_job(struct policy *policy, int64_t now)
{
    struct job *job = policy->jobs;

    while (job->state != JOB_FREE)
        job++;
    *job = (struct job){
        .state = JOB_READ,
        .by_lines = known_faults_any(&policy->faults, now),
        .marks = {NEVER, NEVER},
        .started = now,
    };
    return job;
}

/*
 * Jobs take turns at the two ends of a backlog, so that after an outage dashboards are live at
 * once. An ordered job that was refused takes in further files, since only their lines can show
 * that the endpoint works.
 */
static struct job *start_job(struct policy *policy, int64_t now)
{
    const size_t target = request_size_target(&policy->sizing, now);
    const size_t min_files = policy->ordered && policy->failure_state == QUEUE_REFUSING
                                 ? MIN(policy->backoff.failures, MAX_SEARCH_GROWTH) + 1
                                 : 1;
    struct job *job = new_job(policy, now);
    size_t size = 0;

    job->end = policy->end;
    for (const struct batch *batch; (batch = backlog_peek(&policy->backlog, job->end)) != NULL;) {
        const bool is_full =
            job->files.count >= policy->max_files[job->end] || size + batch->text_size > target;
        if (is_full && (job->files.count >= min_files || size > policy->sizing.max))
            break;
        size += batch->text_size;
        backlog_take(&policy->backlog, job->end, &job->files, &job->marks);
    }
    qsort(job->files.items, job->files.count, sizeof *job->files.items, batch_compare);
    job->size = size;
    job->by_lines = job->by_lines || size > request_size_limit(&policy->sizing, now);
    if (!policy->ordered)
        policy->end = job->end == END_NEWEST ? END_OLDEST : END_NEWEST;
    if (!has_backlog(policy, now))
        policy->throughput = (struct throughput){0};
    return job;
}

static struct job *start_retry_job(struct policy *policy, int64_t now)
{
    struct job *job = new_job(policy, now);

    job->is_retry = true;
    job->by_lines = true;
    backlog_take_retry(&policy->backlog, &job->files, &job->marks);
    return job;
}

/* Reading its files */

static void end_job(struct job *job, enum job_ending ending)
{
    job->state = JOB_FINISH;
    job->ending = ending;
}

static void record_failure(const struct policy *policy, struct job *job, enum queue_state state,
                           const char *error)
{
    job->failure_state = state;
    text_copy_truncated(job->failure, sizeof job->failure, span_of(error));
    job->marks.first_failure = MIN(job->marks.first_failure, policy->accepted);
}

/* Forgets the job's files that `found` lacks. Both lists are in the same order. */
static void keep_found_files(struct policy *policy, struct job *job, struct batch_list *found)
{
    size_t next = 0;

    for (size_t i = 0; i < job->files.count; i++) {
        if (next < found->count && found->items[next].id == job->files.items[i].id)
            next++;
        else
            backlog_forget(&policy->backlog, &job->files.items[i]);
    }
    /* The janitor has joined them into a file that the listing lacks. */
    if (found->count < job->files.count)
        request_listing(policy);
    batch_list_free(&job->files);
    job->files = *found;
    *found = (struct batch_list){0};
}

void policy_read(struct policy *policy, struct job *job, struct job_contents *contents)
{
    if (contents->error != NULL) {
        record_failure(policy, job, QUEUE_DISK_ERROR, contents->error);
        end_job(job, job->files.count == 1 && !policy->ordered ? ENDED_SUSPECT : ENDED_FAILED);
        batch_list_free(&contents->files);
        return;
    }
    keep_found_files(policy, job, &contents->files);
    job->points = contents->points;
    job->size = contents->size;
    job->state = JOB_READY;
    if (job->points == 0) {
        end_job(job, ENDED_COMPLETE);
    } else if (job->by_lines) {
        job->bisection = (struct bisection){&policy->faults, &job->outcome, policy->ordered};
        bisect_start(&job->bisection, contents->text);
    }
}

/* Sending it */

static uint64_t count_settled(const struct job *job)
{
    return job->outcome.sent + outcome_lost(&job->outcome);
}

/* Whether a job that is sent by lines has had its share of failed requests. */
static bool is_search_over(struct policy *policy, struct job *job, bool endpoint_works)
{
    const bool makes_progress = endpoint_works || count_settled(job) > 0;

    if (policy->ordered)
        return !makes_progress &&
               job->failures >=
                   SEARCH_FAILURES * MIN(policy->backoff.failures + 1, MAX_SEARCH_GROWTH);
    if (job->is_retry)
        return !makes_progress && job->failures >= SEARCH_FAILURES;
    return job->failures >= QUICK_FAILURES;
}

/*
 * A search loses its place when its job ends, so it first gets enough requests to settle some
 * lines. After refusals that name no cause, it has to tell all series apart before it comes to a
 * line.
 */
static bool is_turn_over(const struct job *job, int64_t now)
{
    const size_t series = job->marks.first_refusal != NEVER ? job->bisection.series_count : 0;

    return now - job->started >= TURN_TIME && count_settled(job) > 0 &&
           (job->failures == 0 || job->failures >= SEARCH_FAILURES + FAILURES_PER_SERIES * series);
}

/* Moves a job in JOB_READY on: to JOB_SENDING, or to JOB_FINISH if it is to send no more. */
static void choose_request(struct policy *policy, struct job *job, int64_t now)
{
    const uint64_t mark =
        job->marks.first_refusal != NEVER ? job->marks.first_refusal : job->marks.first_failure;
    const bool endpoint_works = has_accepted_since(policy, mark, now);

    job->state = JOB_SENDING;
    job->may_refuse = endpoint_works && job->marks.first_refusal != NEVER;
    if (!job->by_lines)
        return;
    if (job->failures >= QUICK_FAILURES && !policy->ordered && !is_stalled(policy) &&
        count_jobs(policy, true) == 0)
        job->is_retry = true;

    if (count_settled(job) == job->points)
        end_job(job, ENDED_COMPLETE);
    else if (is_turn_over(job, now))
        end_job(job, ENDED_PAUSED);
    else if (is_search_over(policy, job, endpoint_works) ||
             !bisect_next(&job->bisection, request_size_target(&policy->sizing, now),
                          endpoint_works))
        end_job(job, ENDED_UNRESOLVED);
}

/* The step that a job is due for. Lowers `*until` if it has to wait. */
static enum step_kind advance_job(struct policy *policy, struct job *job, int64_t now,
                                  int64_t *until)
{
    if (job->state == JOB_READY && now < policy->resume_at)
        end_job(job, ENDED_PAUSED);
    if (job->state == JOB_READY) {
        const int64_t due =
            job->is_retry && count_settled(job) < job->points ? retry_due(policy, true) : 0;
        if (now < due) {
            *until = MIN(*until, due);
            return STEP_WAIT;
        }
        choose_request(policy, job, now);
        if (job->state == JOB_SENDING)
            return STEP_SEND;
    }
    if (job->state == JOB_READ)
        return STEP_READ;
    return job->state == JOB_FINISH ? STEP_FINISH : STEP_WAIT;
}

struct step policy_next(struct policy *policy, int64_t now)
{
    int64_t until = INT64_MAX;

    for (size_t i = 0; i < POLICY_JOBS; i++) {
        const enum step_kind kind = advance_job(policy, &policy->jobs[i], now, &until);
        if (kind != STEP_WAIT)
            return (struct step){kind, &policy->jobs[i]};
    }
    if (policy->stopping)
        return (struct step){STEP_WAIT, .until = INT64_MAX};

    if (has_waiting_files(policy) && policy_wants_files(policy, now))
        return (struct step){STEP_READ, start_job(policy, now)};
    if (now < job_due(policy))
        until = MIN(until, job_due(policy));

    if (backlog_has_retry(&policy->backlog) && count_jobs(policy, true) == 0) {
        const int64_t due = retry_due(policy, backlog_retry_is_new(&policy->backlog));
        if (now >= due)
            return (struct step){STEP_READ, start_retry_job(policy, now)};
        until = MIN(until, due);
    }
    return (struct step){STEP_WAIT, .until = until};
}

/* Its replies */

/*
 * Whether a job's one file, and not the endpoint, is likely to be why it failed: it failed before
 * and other data has passed since, or errors have gone on for so long that parts are worth a try.
 */
static bool is_suspect(const struct policy *policy, const struct job *job,
                       const struct verdict *verdict)
{
    if (policy->ordered || job->files.count > 1 || verdict->action == ACTION_WAIT ||
        job->marks.first_failure == NEVER)
        return false;
    return policy->accepted > job->marks.first_failure ||
           (verdict->action == ACTION_RETRY && policy->backoff.failures >= PERSISTENT_FAILURES);
}

/* For a reply that says nothing about the lines: ACTION_RETRY, ACTION_YIELD or ACTION_WAIT. */
static void on_error(struct policy *policy, struct job *job, const struct verdict *verdict,
                     const char *reply, size_t size, int64_t now)
{
    const bool suspect = is_suspect(policy, job, verdict);
    const struct failure_marks marks = job->marks;

    record_failure(policy, job, verdict->state, reply);
    if (verdict->action == ACTION_WAIT)
        job->marks = marks;
    if (verdict->retry_after > 0)
        policy->resume_at = MAX(policy->resume_at, now + verdict->retry_after);

    if (!job->is_retry) {
        if (verdict->action == ACTION_RETRY)
            request_size_failed(&policy->sizing, size);
        if (verdict->action != ACTION_WAIT)
            policy->max_files[job->end] = 1;
        end_job(job, suspect ? ENDED_SUSPECT : ENDED_FAILED);
        return;
    }
    if (verdict->action == ACTION_WAIT || is_stalled(policy)) {
        set_stalled(policy, verdict->state, reply);
        back_off(policy, &policy->retry_backoff, verdict->state, now);
    }
    if (verdict->action == ACTION_RETRY)
        bisect_learn(&job->bisection, verdict, reply, false, now);
    else
        end_job(job, ENDED_UNRESOLVED);
}

/* Whether a partial write has dropped the whole request, for a cause that makes its count exact. */
static bool drops_all(const struct verdict *verdict, uint64_t points)
{
    return verdict->action == ACTION_PARTIAL && verdict->dropped == points &&
           (verdict->cause == CAUSE_TOO_OLD || verdict->cause == CAUSE_FIELD_TYPE);
}

/* For any other reply to a job that was sent whole. */
static void on_reply_to_files(struct policy *policy, struct job *job, const struct verdict *verdict,
                              const char *reply, int64_t now)
{
    if (verdict->action == ACTION_DONE || drops_all(verdict, job->points)) {
        outcome_add_done(&job->outcome, job->points, verdict, reply);
        end_job(job, ENDED_COMPLETE);
        return;
    }
    if (verdict->action == ACTION_PARTIAL)
        known_faults_add(&policy->faults, verdict, now);
    job->by_lines = true;
    job->state = JOB_READ;
}

void policy_reply(struct policy *policy, struct job *job, const struct verdict *verdict,
                  const char *reply, int64_t elapsed, int64_t now)
{
    const size_t size = job->by_lines ? bisect_part_size(&job->bisection) : job->size;
    const uint64_t points = job->by_lines ? bisect_part_points(&job->bisection) : job->points;
    const uint64_t sent_before = job->outcome.sent;
    const uint64_t settled_before = count_settled(job);

    job->state = JOB_READY;
    if (verdict->action == ACTION_RESEND) {
        job->state = job->by_lines ? JOB_READY : JOB_READ;
        return;
    }
    if (verdict->action == ACTION_RETRY || verdict->action == ACTION_YIELD ||
        verdict->action == ACTION_WAIT) {
        on_error(policy, job, verdict, reply, size, now);
    } else {
        if (verdict_refuses(verdict)) {
            record_failure(policy, job, verdict->state, reply);
            job->marks.first_refusal = MIN(job->marks.first_refusal, policy->accepted);
        } else if (verdict->action == ACTION_PARTIAL) {
            record_failure(policy, job, QUEUE_REFUSING, reply);
            /* InfluxDB 1 calls a bad line a partial write while others are beside it. */
            if (verdict->cause == CAUSE_UNKNOWN)
                job->marks.first_refusal = MIN(job->marks.first_refusal, policy->accepted);
        } else {
            request_size_answered(&policy->sizing, size, elapsed);
        }
        /* Under a lower limit the same part is cut to fit, which is all that it needs. */
        const bool fits_smaller = verdict->action == ACTION_SHRINK && points > 1 &&
                                  request_size_refused(&policy->sizing, size, now);
        if (!job->by_lines)
            on_reply_to_files(policy, job, verdict, reply, now);
        else if (!fits_smaller)
            bisect_learn(&job->bisection, verdict, reply, job->may_refuse, now);
    }

    if (job->outcome.sent > sent_before) {
        policy->accepted++;
        policy->accepted_at = now;
    }
    if (count_settled(job) > settled_before) {
        set_working(policy);
        return;
    }
    job->failures++;
    if (job->is_retry)
        policy->search_at = MAX(policy->search_at, now - SEARCH_BURST) + SEARCH_INTERVAL;
}

/* Finishing it */

bool job_changes_queue(const struct job *job)
{
    return job->ending == ENDED_COMPLETE || count_settled(job) > 0;
}

/* When the endpoint returns, dashboards want the present first. But it may take only the past. */
static void fail_endpoint(struct policy *policy, const struct job *job, int64_t now)
{
    set_stalled(policy, job->failure_state, job->failure);
    /* Jobs that ran side by side have seen one failure, and must not each double the wait. */
    if (now >= policy->backoff.until)
        back_off(policy, &policy->backoff, job->failure_state, now);
    if (!policy->ordered) {
        const bool reached_server = job->marks.first_failure != NEVER;
        policy->end = reached_server && policy->backoff.failures % PERSISTENT_FAILURES == 0
                          ? END_OLDEST
                          : END_NEWEST;
    }
}

/* Decides what a job's ending means for the endpoint. Returns whether its lines are to be deferred.
 */
static bool apply_ending(struct policy *policy, struct job *job, int64_t now)
{
    const bool all_refused = job->failure_state == QUEUE_REFUSING && count_settled(job) == 0 &&
                             policy->accepted == job->marks.first_refusal;

    if (job->ending == ENDED_COMPLETE || job->ending == ENDED_PAUSED) {
        if (job->is_retry)
            policy->retry_backoff = (struct backoff){0};
        else if (count_settled(job) > 0)
            policy->max_files[job->end] =
                MIN(policy->max_files[job->end] * FILES_GROWTH, JOB_MAX_FILES);
        return job->is_retry;
    }
    if (job->is_retry) {
        if (all_refused)
            set_stalled(policy, QUEUE_REFUSING, job->failure);
        if (now >= policy->retry_backoff.until)
            back_off(policy, &policy->retry_backoff, job->failure_state, now);
        return true;
    }
    if (job->ending != ENDED_UNRESOLVED || all_refused ||
        (policy->ordered && count_settled(job) == 0))
        fail_endpoint(policy, job, now);
    return job->ending != ENDED_FAILED && !policy->ordered;
}

static void give_back(struct policy *policy, const struct job *job, const struct batch *batch,
                      bool defer)
{
    if (defer) {
        backlog_defer(&policy->backlog, batch, job->marks, job->is_retry);
        text_copy_truncated(policy->hold_reason, sizeof policy->hold_reason, span_of(job->failure));
    } else {
        backlog_return(&policy->backlog, batch, job->marks);
        request_listing(policy);
    }
}

static void count_removal(struct policy *policy, const struct job *job,
                          const struct batch *leftover, int64_t now)
{
    for (size_t i = 0; i < job->files.count; i++) {
        policy->removed += job->files.items[i].points;
        backlog_forget(&policy->backlog, &job->files.items[i]);
    }
    policy->removed -= leftover != NULL ? leftover->points : 0;
    if (job->files.count > 0)
        clear_disk_error(policy);
    if (outcome_lost(&job->outcome) > 0) {
        policy->loss_times[1] = policy->loss_times[0];
        policy->loss_times[0] = now;
        memcpy(policy->last_loss, job->outcome.last_loss, sizeof policy->last_loss);
    }
}

void policy_finished(struct policy *policy, struct job *job, const struct batch *leftover,
                     const char *error, int64_t now)
{
    const bool replaced = error == NULL && job_changes_queue(job);

    if (error != NULL) {
        record_failure(policy, job, QUEUE_DISK_ERROR, error);
        job->ending = ENDED_FAILED;
    }
    if (replaced)
        count_removal(policy, job, leftover, now);
    const bool defer = apply_ending(policy, job, now);
    for (size_t i = 0; !replaced && i < job->files.count; i++)
        give_back(policy, job, &job->files.items[i], defer);
    if (replaced && leftover != NULL)
        give_back(policy, job, leftover, defer);
    free_job(job);
}

/* Commands and reports */

void policy_wake(struct policy *policy, bool by_operator)
{
    policy->backoff.until = 0;
    policy->retry_backoff.until = 0;
    if (by_operator) {
        policy->backoff.failures = 0;
        policy->retry_backoff.failures = 0;
        policy->resume_at = 0;
        policy->search_at = INT64_MIN;
        policy->sizing.ceiling_ends = 0;
    }
}

void policy_stop(struct policy *policy)
{
    policy->stopping = true;
    for (size_t i = 0; i < POLICY_JOBS; i++)
        if (policy->jobs[i].state != JOB_FREE && policy->jobs[i].state != JOB_FINISH)
            end_job(&policy->jobs[i], ENDED_PAUSED);
}

bool policy_is_idle(const struct policy *policy, int64_t now)
{
    return now < job_due(policy) ||
           (count_jobs(policy, false) == 0 && !has_waiting_files(policy) && !policy->needs_listing);
}

struct policy_report policy_report(const struct policy *policy, int64_t now)
{
    const struct throughput *throughput = &policy->throughput;
    struct policy_report report = {QUEUE_OK, "", 0, throughput->incoming, throughput->sending};

    if (is_stalled(policy)) {
        const bool only_retries = !has_waiting_files(policy) && backlog_has_retry(&policy->backlog);
        report.state = policy->failure_state;
        report.error = policy->failure;
        report.retry_at = only_retries ? retry_due(policy, false) : job_due(policy);
    } else if (throughput->is_behind) {
        report.state = QUEUE_BEHIND;
        report.error = "the endpoint takes points too slowly to catch up";
    } else if (policy->backlog.held > 0) {
        report.state = QUEUE_HOLDING;
        report.error = policy->hold_reason;
    } else if (policy->loss_times[1] != 0 && now - policy->loss_times[0] < DROPPING_TIME &&
               policy->loss_times[0] - policy->loss_times[1] < DROPPING_TIME) {
        report.state = QUEUE_DROPPING;
        report.error = policy->last_loss;
    }
    if (policy->resume_at > now)
        report.retry_at = MAX(report.retry_at, policy->resume_at);
    return report;
}
