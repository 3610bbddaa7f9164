#include "send/policy/job.h"

#include "base/text.h"

/* A job that has settled some lines stops after this long, to count them and to let others go. */
#define TURN_TIME (10 * SECOND)

/* How often a search that waits for the endpoint's other queue looks again. */
#define SEARCH_POLL (20 * MILLISECOND)

enum {
    SEARCH_FAILURES = 64, /* a turn lasts this many, and no more while nothing is accepted */
    FAILURES_PER_SERIES = 4,
};

uint64_t job_settled(const struct job *job)
{
    return tally_settled(&job->outcome.tally);
}

void job_end(struct job *job, enum job_ending ending)
{
    job->state = JOB_FINISH;
    job->ending = ending;
}

void job_record_failure(struct job *job, enum queue_state state, const char *error)
{
    job->failure_state = state;
    text_copy_truncated(job->failure, sizeof job->failure, span_of(error));
    job->marks.first_failure = MIN(job->marks.first_failure, job->health->accepted);
}

void job_free(struct job *job)
{
    if (job->search != NULL)
        job->search->free(job->search);
    batch_list_free(&job->files);
    free(job->lines);
    outcome_free(&job->outcome);
    *job = (struct job){0};
}

/* Choosing a request */

/* Whether no other job will take over its search, which may therefore be a long one. */
static bool searches_to_the_end(const struct job *job)
{
    return job->lane == LANE_RETRY || !job->may_defer;
}

/* Whether it has had its share of failed requests. */
static bool is_search_over(const struct job *job)
{
    const unsigned growth =
        job->may_defer ? 1 : MIN(job->health->backoff.failures + 1, MAX_SEARCH_GROWTH);

    if (!searches_to_the_end(job))
        return job->failures >= QUICK_FAILURES;
    return !job->context.endpoint_works && job_settled(job) == 0 &&
           job->failures >= SEARCH_FAILURES * growth;
}

/*
 * A search loses its place when its job ends, so it first gets enough requests to settle some
 * lines. After refusals that name no cause, it has to tell all series apart before it comes to a
 * line.
 */
static bool is_turn_over(const struct job *job, int64_t now)
{
    const size_t series = job->marks.first_refusal != NEVER ? job->search->series_count : 0;

    return now - job->started >= TURN_TIME && job_settled(job) > 0 && !job->search->must_go_on &&
           (job->failures == 0 || job->failures >= SEARCH_FAILURES + FAILURES_PER_SERIES * series);
}

static int64_t request_due(const struct job *job)
{
    const struct endpoint_health *health = job->health;

    if (job->lane == LANE_RETRY)
        return health_retry_due(health, true);
    if (!job->by_lines || job->may_defer)
        return 0;
    return MAX(job->search->keeps_place ? health_due(health) : 0,
               job->failures > 0 ? health->search_at : 0);
}

static int64_t continue_search(struct job *job, int64_t now)
{
    if (is_turn_over(job, now)) {
        job_end(job, ENDED_PAUSED);
        return 0;
    }
    const enum search_step step =
        is_search_over(job) ? SEARCH_OVER : job->search->next(job->search, &job->context);

    if (step == SEARCH_WAIT)
        return now + SEARCH_POLL;
    if (step == SEARCH_SEND)
        job->state = JOB_SENDING;
    else
        job_end(job,
                job_settled(job) == job->outcome.line_count ? ENDED_COMPLETE : ENDED_UNRESOLVED);
    return 0;
}

int64_t job_choose_request(struct job *job, bool more_follows, struct instant now)
{
    const bool was_refused = job->marks.first_refusal != NEVER;
    const bool endpoint_works = health_has_accepted_since(
        job->health, was_refused ? job->marks.first_refusal : job->marks.first_failure, now.mono);

    job->context =
        (struct search_context){now, request_size_target(job->sizing, now.mono), more_follows,
                                endpoint_works, endpoint_works && was_refused};
    if (job_settled(job) == job->outcome.line_count)
        job_end(job, ENDED_COMPLETE);
    else if (now.mono < job->health->resume_at && !(job->by_lines && job->search->must_go_on))
        job_end(job, ENDED_PAUSED);
    else if (now.mono < request_due(job))
        return request_due(job);
    else if (job->by_lines)
        return continue_search(job, now.mono);
    else
        job->state = JOB_SENDING;
    return 0;
}

/* Replies that say nothing about the lines */

/*
 * Whether a job's one file, and not the endpoint, is likely to be why it failed: it failed before
 * and other data has passed since, or errors have gone on for so long that parts are worth a try.
 */
static bool is_suspect(const struct job *job, const struct verdict *verdict)
{
    if (!job->may_defer || job->files.count > 1 || verdict->action == ACTION_WAIT ||
        job->marks.first_failure == NEVER)
        return false;
    return job->health->accepted > job->marks.first_failure ||
           (verdict->action == ACTION_RETRY &&
            job->health->backoff.failures >= PERSISTENT_FAILURES);
}

static void on_retry_error(struct job *job, const struct verdict *verdict, const char *reply)
{
    struct endpoint_health *health = job->health;

    if (verdict->action == ACTION_WAIT || health_is_stalled(health)) {
        health_stall(health, verdict->state, reply);
        health_back_off(health, &health->retry_backoff, verdict->state, job->context.now.mono);
    }
    if (verdict->action == ACTION_RETRY)
        job->search->learn(job->search, verdict, reply, &job->context);
    else
        job_end(job, ENDED_UNRESOLVED);
}

/* Its files stay locked meanwhile, so it waits through an outage only if it has to. */
static void wait_in_place(struct job *job, const struct verdict *verdict, const char *reply)
{
    struct endpoint_health *health = job->health;
    const int64_t now = job->context.now.mono;

    job->search->learn(job->search, verdict, reply, &job->context);
    if (verdict->action != ACTION_THROTTLE || !health_is_paced(health, now))
        health_stall(health, verdict->state, reply);
    health_back_off(health, &health->backoff, verdict->state, now);
    if (health_is_stalled(health) && !job->search->must_go_on)
        job_end(job, ENDED_PAUSED);
}

static void on_error(struct job *job, const struct verdict *verdict, const char *reply, size_t size)
{
    struct endpoint_health *health = job->health;
    const bool suspect = is_suspect(job, verdict);
    const bool keeps_place = job->by_lines && job->search->keeps_place;
    const struct failure_marks marks = job->marks;

    job_record_failure(job, verdict->state, reply);
    if (verdict->action == ACTION_WAIT)
        job->marks = marks;
    if (verdict->retry_after > 0)
        health->resume_at = MAX(health->resume_at, job->context.now.mono + verdict->retry_after);
    if (job->lane == LANE_RETRY) {
        on_retry_error(job, verdict, reply);
        return;
    }
    /* The very same request tells best whether the last one arrived. */
    if (verdict->action == ACTION_RETRY && size > 0 &&
        (!keeps_place || health->backoff.failures > 0))
        request_size_failed(job->sizing, size);
    if (verdict->action == ACTION_THROTTLE && size > 0)
        request_size_throttled(job->sizing, size);
    if (keeps_place)
        wait_in_place(job, verdict, reply);
    else
        job_end(job, suspect ? ENDED_SUSPECT : ENDED_FAILED);
}

/* Replies that judge the lines */

static void judge_files(struct job *job, const struct verdict *verdict, const char *reply)
{
    if (verdict->action == ACTION_DONE || verdict->action == ACTION_DROPPED) {
        const enum fate fate =
            verdict->action == ACTION_DONE ? FATE_SENT : fate_of_dropped(verdict->cause);
        outcome_set_all(&job->outcome, fate);
        outcome_explain(&job->outcome, fate, reply);
        return;
    }
    job->by_lines = true;
    job->state = JOB_READ;
}

static void on_judgement(struct job *job, const struct verdict *verdict, const char *reply,
                         size_t size, int64_t elapsed)
{
    const bool is_divisible =
        job->by_lines ? job->search->is_divisible : job->outcome.line_count > 1;

    if (verdict->action != ACTION_DONE)
        job_record_failure(job, QUEUE_REFUSING, reply);
    else if (size > 0)
        request_size_answered(job->sizing, size, elapsed);
    /* InfluxDB 1 calls a bad line a partial write while others are beside it. */
    if (verdict_refuses(verdict) ||
        (verdict->action == ACTION_PARTIAL && verdict->cause == CAUSE_UNKNOWN))
        job->marks.first_refusal = MIN(job->marks.first_refusal, job->health->accepted);

    /* Under a lower limit the same lines are cut to fit, which is all that they need. */
    const bool fits_smaller = verdict->action == ACTION_SHRINK && is_divisible &&
                              request_size_refused(job->sizing, size, job->context.now.mono);
    if (!job->by_lines)
        judge_files(job, verdict, reply);
    else if (!fits_smaller)
        job->search->learn(job->search, verdict, reply, &job->context);
}

void job_take_reply(struct job *job, const struct verdict *verdict, const char *reply,
                    int64_t elapsed, struct instant now)
{
    const size_t size = job->by_lines ? job->search->request_size : job->size;
    const struct tally before = job->outcome.tally;

    job->state = JOB_READY;
    job->context.now = now;
    if (verdict->action == ACTION_RESEND) {
        job->state = job->by_lines ? JOB_READY : JOB_READ;
        return;
    }
    if (verdict_is_error(verdict))
        on_error(job, verdict, reply, size);
    else
        on_judgement(job, verdict, reply, size, elapsed);

    const bool stored = job->outcome.tally.of[FATE_SENT] > before.of[FATE_SENT] ||
                        (verdict->action == ACTION_DONE && size > 0);
    if (stored || job_settled(job) > tally_settled(&before)) {
        health_set_working(job->health, stored, now.mono);
    } else if (job->lane == LANE_RETRY || !verdict_is_error(verdict)) {
        job->failures++;
        if (searches_to_the_end(job))
            health_charge_search(job->health, now.mono);
    }
}
