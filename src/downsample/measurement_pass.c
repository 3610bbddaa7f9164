#include "downsample/measurement_pass.h"

#include "downsample/retention.h"

#define SLICE (SLICE_MINUTES * MINUTE)

/* Allows for a server whose clock is ahead, and so expires points sooner. */
#define EXPIRY_MARGIN (30 * SECOND)

/* The sizes of periods, each a multiple of the next. They are aligned, like the server's shards. */
static const int64_t WIDTHS[] = {1024 * DAY, 32 * DAY, DAY, 6 * HOUR, HOUR, SLICE};

/* After this many refusals the measurement is at fault, so more requests would only add load. */
enum {
    FAILURE_LIMIT = 6
};

enum action {
    CHECK_SENTINEL, /* has m1 been emptied since the checkpoint was written? */
    READ_PLAN,
    COUNT,
    ROLL_UP,
};

/* A period on its way through the actions. Once split, it only waits for its parts. */
struct pass_step {
    struct pass_step *next;
    struct pass_step *parent; /* NULL for the root step */
    struct period period;
    enum action action;
    size_t open_parts;
    bool incomplete;
    uint64_t plan; /* saved in the checkpoint if the step completes; 0 for none */
    uint64_t counts[SLICE_MINUTES];
    bool stale[SLICE_MINUTES];
};

static int64_t round_down(int64_t time, int64_t width)
{
    return time - time % width;
}

static int64_t width_of(struct period period)
{
    return period.until - period.from;
}

static struct period overlap(struct period one, struct period other)
{
    return (struct period){MAX(one.from, other.from), MIN(one.until, other.until)};
}

/* The first minute of which the server still has every point. */
static int64_t oldest_minute(const struct measurement_pass *pass)
{
    const int64_t oldest = clock_wall() - pass->retention;

    return oldest < 0 ? 0 : round_down(oldest + EXPIRY_MARGIN, MINUTE) + MINUTE;
}

/* The part of a step's period that may be rolled up now. It shrinks as old points expire. */
static struct period usable(const struct measurement_pass *pass, const struct pass_step *step)
{
    return overlap(step->period, (struct period){MAX(pass->period.from, oldest_minute(pass)),
                                                 pass->period.until});
}

/* Ends a step, and each enclosing one that waited only for it. */
static void close_step(struct measurement_pass *pass, struct pass_step *step)
{
    while (step != NULL && step->open_parts == 0) {
        struct pass_step *parent = step->parent;
        if (!step->incomplete && step->plan != 0)
            checkpoint_edit(&pass->checkpoint, step->period)->plan = step->plan;
        if (parent != NULL) {
            parent->incomplete = parent->incomplete || step->incomplete;
            parent->open_parts--;
        }
        pass->active = parent != NULL;
        free(step);
        step = parent;
    }
}

/* Ends a step that was not split. */
static void finish(struct measurement_pass *pass, struct pass_step *step, bool complete)
{
    pass->progress->covered +=
        (uint64_t)(MAX(width_of(overlap(step->period, pass->period)), 0) / MINUTE);
    step->incomplete = !complete;
    close_step(pass, step);
}

static void enqueue(struct measurement_pass *pass, struct pass_step *step, enum action action)
{
    struct pass_step **link = &pass->waiting;

    while (*link != NULL && (*link)->period.until > step->period.until)
        link = &(*link)->next;
    step->action = action;
    step->next = *link;
    *link = step;
}

/* Oldest first, so that each part goes in ahead of the last. */
static void split(struct measurement_pass *pass, struct pass_step *step)
{
    const struct period wanted = overlap(step->period, pass->period);
    size_t level = 0;

    while (WIDTHS[level] > SLICE && WIDTHS[level] >= width_of(step->period))
        level++;
    const int64_t width = WIDTHS[level];
    for (int64_t from = round_down(wanted.from, width); from < wanted.until; from += width) {
        struct pass_step *part = xcalloc(1, sizeof *part);
        *part = (struct pass_step){.parent = step, .period = {from, from + width}};
        step->open_parts++;
        enqueue(pass, part, READ_PLAN);
    }
}

void pass_begin(struct measurement_pass *pass, struct period period, int64_t retention)
{
    pass->retention = retention;
    pass->period =
        overlap(period, (struct period){oldest_minute(pass), round_down(clock_wall(), MINUTE)});
    pass->failures = 0;
    pass->abandoned = false;
    pass->active = width_of(pass->period) > 0;
    if (!pass->active)
        return;
    pass->progress->planned += (uint64_t)(width_of(pass->period) / MINUTE);
    checkpoint_prune(&pass->checkpoint, pass->period.from);

    struct pass_step *root = xcalloc(1, sizeof *root);
    root->period = pass->period;
    if (pass->checkpoint.sentinel != 0)
        enqueue(pass, root, CHECK_SENTINEL);
    else
        split(pass, root);
}

int64_t pass_priority(const struct measurement_pass *pass)
{
    return pass->waiting != NULL ? pass->waiting->period.until : 0;
}

/* Requests */

static bool extends_past_end(const struct measurement_pass *pass, const struct pass_step *step)
{
    return step->period.until > pass->period.until;
}

static void add_plan_statements(const struct measurement_pass *pass, const struct pass_step *step,
                                struct buf *out)
{
    statement_add_plan(out, SECONDS_POLICY, pass->measurement, step->period);
    if (extends_past_end(pass, step))
        statement_add_plan(out, SECONDS_POLICY, pass->measurement,
                           (struct period){pass->period.until, step->period.until});
}

/* One statement for each run of minutes that have changed. */
static void add_rollup_statements(const struct measurement_pass *pass, struct pass_step *step,
                                  struct buf *out)
{
    const struct checkpoint_entry *entry = checkpoint_get(&pass->checkpoint, step->period);
    const int64_t start = step->period.from;
    const int64_t oldest = usable(pass, step).from;

    for (int64_t i = 0; i < SLICE_MINUTES; i++)
        step->stale[i] = step->counts[i] != 0 && step->counts[i] != entry->counts[i] &&
                         start + i * MINUTE >= oldest;
    for (int64_t end = SLICE_MINUTES; end > 0; end--) {
        int64_t first = end;
        while (first > 0 && step->stale[first - 1])
            first--;
        if (first < end)
            statement_add_rollup(out, pass->measurement,
                                 (struct period){start + first * MINUTE, start + end * MINUTE});
        end = first;
    }
}

struct pass_step *pass_next_step(struct measurement_pass *pass, struct buf *statements)
{
    struct pass_step *step = pass->waiting;

    pass->waiting = step->next;
    switch (step->action) {
    case CHECK_SENTINEL:
        statement_add_plan(
            statements, MINUTES_POLICY, pass->measurement,
            (struct period){pass->checkpoint.sentinel, pass->checkpoint.sentinel + SLICE});
        break;
    case READ_PLAN:
        add_plan_statements(pass, step, statements);
        break;
    case COUNT:
        if (width_of(usable(pass, step)) > 0)
            statement_add_counts(statements, pass->measurement, usable(pass, step));
        break;
    case ROLL_UP:
        add_rollup_statements(pass, step, statements);
        break;
    }
    if (statements->length > 0)
        return step;
    finish(pass, step, true);
    return NULL;
}

/* Replies */

/*
 * A plan is saved only if it covers no point of a minute that has not ended. The retention is mixed
 * into the digest, since a longer one exposes minutes that earlier passes skipped.
 */
static void handle_plan(struct measurement_pass *pass, struct pass_step *step,
                        const json_t *results)
{
    const struct plan plan = statement_read_plan(results, 0);
    const bool conclusive = plan.digest != 0 && (!extends_past_end(pass, step) ||
                                                 statement_read_plan(results, 1).empty);
    const uint64_t digest = conclusive ? plan.digest ^ (uint64_t)pass->retention : 0;

    if (plan.empty ||
        (digest != 0 && digest == checkpoint_get(&pass->checkpoint, step->period)->plan)) {
        finish(pass, step, true);
        return;
    }
    step->plan = digest;
    if (width_of(step->period) > SLICE)
        split(pass, step);
    else
        enqueue(pass, step, COUNT);
}

static void fail_step(struct measurement_pass *pass, struct pass_step *step,
                      const struct error *why)
{
    if (pass->failures++ == 0)
        pass->failure = *why;
    finish(pass, step, false);
}

static void handle_rollups(struct measurement_pass *pass, struct pass_step *step,
                           const json_t *results)
{
    static const struct error UNCONFIRMED = {
        .text = "the server did not report how many points it wrote"};
    uint64_t points = 0;

    if (!statement_read_written(results, &points)) {
        fail_step(pass, step, &UNCONFIRMED);
        return;
    }
    for (size_t i = 0; i < SLICE_MINUTES; i++) {
        if (!step->stale[i])
            continue;
        checkpoint_edit(&pass->checkpoint, step->period)->counts[i] = step->counts[i];
        pass->progress->minutes++;
    }
    if (points > 0)
        pass->checkpoint.sentinel = MAX(pass->checkpoint.sentinel, step->period.from);
    pass->progress->points += points;
    finish(pass, step, true);
}

static void handle_results(struct measurement_pass *pass, struct pass_step *step,
                           const json_t *results)
{
    switch (step->action) {
    case CHECK_SENTINEL:
        if (statement_read_plan(results, 0).empty)
            checkpoint_clear(&pass->checkpoint);
        split(pass, step);
        break;
    case READ_PLAN:
        handle_plan(pass, step, results);
        break;
    case COUNT:
        statement_read_counts(results, step->period.from, step->counts);
        enqueue(pass, step, ROLL_UP);
        break;
    case ROLL_UP:
        handle_rollups(pass, step, results);
        break;
    }
}

/* A refusal may concern one slice, so the others continue. With no reply, all would fail. */
void pass_handle_reply(struct measurement_pass *pass, struct pass_step *step,
                       const struct influxql_reply *reply)
{
    if (reply == NULL)
        finish(pass, step, false);
    else if (reply->outcome == INFLUXQL_DONE)
        handle_results(pass, step, reply->results);
    else
        fail_step(pass, step, &reply->error);
    if (pass->abandoned || pass->failures >= FAILURE_LIMIT || reply == NULL ||
        reply->outcome == INFLUXQL_FAILED)
        pass_abandon(pass);
}

void pass_abandon(struct measurement_pass *pass)
{
    pass->abandoned = true;
    while (pass->waiting != NULL) {
        struct pass_step *step = pass->waiting;
        pass->waiting = step->next;
        finish(pass, step, false);
    }
}
