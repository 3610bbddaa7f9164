#include "downsample/measurement_pass.h"

#include "downsample/retention.h"

#define SLICE (SLICE_MINUTES * MINUTE)

/* Allows for a server whose clock is ahead, and so expires points sooner. */
#define EXPIRY_MARGIN (30 * SECOND)

/* The sizes of periods, each a multiple of the next. They are aligned, like the server's shards. */
static const int64_t WIDTHS[] = {1024 * DAY, 32 * DAY, DAY, 6 * HOUR, HOUR, SLICE};

/* This many refusals describe the measurement, and asking on would only load the server. */
enum {
    FAILURE_LIMIT = 6
};

enum action {
    CHECK_WITNESS, /* has m1 been emptied behind the memo's back? */
    READ_PLAN,
    COUNT,
    ROLL_UP,
};

/* A period on its way through the actions. Once split, it only waits for its parts. */
struct pass_step {
    struct pass_step *next;
    struct pass_step *parent; /* NULL for the whole walk */
    struct period period;
    enum action action;
    size_t open_parts;
    bool incomplete;
    uint64_t plan; /* to be noted if it ends complete; 0 for none */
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

/* The first minute that the server still has whole. */
static int64_t horizon(const struct measurement_pass *walk)
{
    const int64_t oldest = clock_wall() - walk->retention;

    return oldest < 0 ? 0 : round_down(oldest + EXPIRY_MARGIN, MINUTE) + MINUTE;
}

/* What may be rolled up of a step's period now. A long walk sees the horizon move. */
static struct period usable(const struct measurement_pass *walk, const struct pass_step *step)
{
    return overlap(step->period,
                   (struct period){MAX(walk->period.from, horizon(walk)), walk->period.until});
}

/* Ends a step, and each enclosing one that waited only for it. */
static void close_step(struct measurement_pass *walk, struct pass_step *step)
{
    while (step != NULL && step->open_parts == 0) {
        struct pass_step *parent = step->parent;
        if (!step->incomplete && step->plan != 0)
            checkpoint_edit(&walk->checkpoint, step->period)->plan = step->plan;
        if (parent != NULL) {
            parent->incomplete = parent->incomplete || step->incomplete;
            parent->open_parts--;
        }
        walk->active = parent != NULL;
        free(step);
        step = parent;
    }
}

/* Ends a step that was not split. */
static void finish(struct measurement_pass *walk, struct pass_step *step, bool complete)
{
    walk->progress->covered +=
        (uint64_t)(MAX(width_of(overlap(step->period, walk->period)), 0) / MINUTE);
    step->incomplete = !complete;
    close_step(walk, step);
}

static void enqueue(struct measurement_pass *walk, struct pass_step *step, enum action action)
{
    struct pass_step **link = &walk->waiting;

    while (*link != NULL && (*link)->period.until > step->period.until)
        link = &(*link)->next;
    step->action = action;
    step->next = *link;
    *link = step;
}

/* Oldest first, so that each part goes in ahead of the last. */
static void split(struct measurement_pass *walk, struct pass_step *step)
{
    const struct period wanted = overlap(step->period, walk->period);
    size_t level = 0;

    while (WIDTHS[level] > SLICE && WIDTHS[level] >= width_of(step->period))
        level++;
    const int64_t width = WIDTHS[level];
    for (int64_t from = round_down(wanted.from, width); from < wanted.until; from += width) {
        struct pass_step *part = xcalloc(1, sizeof *part);
        *part = (struct pass_step){.parent = step, .period = {from, from + width}};
        step->open_parts++;
        enqueue(walk, part, READ_PLAN);
    }
}

void walk_begin(struct measurement_pass *walk, struct period period, int64_t retention)
{
    walk->retention = retention;
    walk->period =
        overlap(period, (struct period){horizon(walk), round_down(clock_wall(), MINUTE)});
    walk->failures = 0;
    walk->abandoned = false;
    walk->active = width_of(walk->period) > 0;
    if (!walk->active)
        return;
    walk->progress->planned += (uint64_t)(width_of(walk->period) / MINUTE);
    checkpoint_prune(&walk->checkpoint, walk->period.from);

    struct pass_step *whole = xcalloc(1, sizeof *whole);
    whole->period = walk->period;
    if (walk->checkpoint.sentinel != 0)
        enqueue(walk, whole, CHECK_WITNESS);
    else
        split(walk, whole);
}

int64_t walk_urgency(const struct measurement_pass *walk)
{
    return walk->waiting != NULL ? walk->waiting->period.until : 0;
}

/* Asking */

static bool reaches_ahead(const struct measurement_pass *walk, const struct pass_step *step)
{
    return step->period.until > walk->period.until;
}

static void ask_for_plan(const struct measurement_pass *walk, const struct pass_step *step,
                         struct buf *out)
{
    statement_add_plan(out, SECONDS_POLICY, walk->measurement, step->period);
    if (reaches_ahead(walk, step))
        statement_add_plan(out, SECONDS_POLICY, walk->measurement,
                           (struct period){walk->period.until, step->period.until});
}

/* One statement for each run of minutes that have changed. */
static void ask_for_rollups(const struct measurement_pass *walk, struct pass_step *step,
                            struct buf *out)
{
    const struct mark *mark = checkpoint_get(&walk->checkpoint, step->period);
    const int64_t start = step->period.from;
    const int64_t oldest = usable(walk, step).from;

    for (int64_t i = 0; i < SLICE_MINUTES; i++)
        step->stale[i] = step->counts[i] != 0 && step->counts[i] != mark->counts[i] &&
                         start + i * MINUTE >= oldest;
    for (int64_t end = SLICE_MINUTES; end > 0; end--) {
        int64_t first = end;
        while (first > 0 && step->stale[first - 1])
            first--;
        if (first < end)
            statement_add_rollup(out, walk->measurement,
                                 (struct period){start + first * MINUTE, start + end * MINUTE});
        end = first;
    }
}

struct pass_step *walk_take(struct measurement_pass *walk, struct buf *statements)
{
    struct pass_step *step = walk->waiting;

    walk->waiting = step->next;
    switch (step->action) {
    case CHECK_WITNESS:
        statement_add_plan(
            statements, MINUTES_POLICY, walk->measurement,
            (struct period){walk->checkpoint.sentinel, walk->checkpoint.sentinel + SLICE});
        break;
    case READ_PLAN:
        ask_for_plan(walk, step, statements);
        break;
    case COUNT:
        if (width_of(usable(walk, step)) > 0)
            statement_add_counts(statements, walk->measurement, usable(walk, step));
        break;
    case ROLL_UP:
        ask_for_rollups(walk, step, statements);
        break;
    }
    if (statements->length > 0)
        return step;
    finish(walk, step, true);
    return NULL;
}

/* Taking answers */

/*
 * A plan is worth noting only if it covers no point of a minute that has yet to end. The retention
 * is mixed in, since a longer one uncovers minutes that earlier walks left alone.
 */
static void take_plan(struct measurement_pass *walk, struct pass_step *step, const json_t *results)
{
    const struct plan plan = statement_read_plan(results, 0);
    const bool conclusive =
        plan.digest != 0 && (!reaches_ahead(walk, step) || statement_read_plan(results, 1).empty);
    const uint64_t digest = conclusive ? plan.digest ^ (uint64_t)walk->retention : 0;

    if (plan.empty ||
        (digest != 0 && digest == checkpoint_get(&walk->checkpoint, step->period)->plan)) {
        finish(walk, step, true);
        return;
    }
    step->plan = digest;
    if (width_of(step->period) > SLICE)
        split(walk, step);
    else
        enqueue(walk, step, COUNT);
}

static void give_up(struct measurement_pass *walk, struct pass_step *step, const struct error *why)
{
    if (walk->failures++ == 0)
        walk->failure = *why;
    finish(walk, step, false);
}

static void take_rollups(struct measurement_pass *walk, struct pass_step *step,
                         const json_t *results)
{
    static const struct error UNCONFIRMED = {.text = "the server did not say what it wrote"};
    uint64_t points = 0;

    if (!statement_read_written(results, &points)) {
        give_up(walk, step, &UNCONFIRMED);
        return;
    }
    for (size_t i = 0; i < SLICE_MINUTES; i++) {
        if (!step->stale[i])
            continue;
        checkpoint_edit(&walk->checkpoint, step->period)->counts[i] = step->counts[i];
        walk->progress->minutes++;
    }
    if (points > 0)
        walk->checkpoint.sentinel = MAX(walk->checkpoint.sentinel, step->period.from);
    walk->progress->points += points;
    finish(walk, step, true);
}

static void take_results(struct measurement_pass *walk, struct pass_step *step,
                         const json_t *results)
{
    switch (step->action) {
    case CHECK_WITNESS:
        if (statement_read_plan(results, 0).empty)
            checkpoint_clear(&walk->checkpoint);
        split(walk, step);
        break;
    case READ_PLAN:
        take_plan(walk, step, results);
        break;
    case COUNT:
        statement_read_counts(results, step->period.from, step->counts);
        enqueue(walk, step, ROLL_UP);
        break;
    case ROLL_UP:
        take_rollups(walk, step, results);
        break;
    }
}

/* A refusal may be about one slice alone, so the others go on. With no answer, none would work. */
void walk_answer(struct measurement_pass *walk, struct pass_step *step,
                 const struct influxql_reply *reply)
{
    if (reply == NULL)
        finish(walk, step, false);
    else if (reply->outcome == INFLUXQL_DONE)
        take_results(walk, step, reply->results);
    else
        give_up(walk, step, &reply->error);
    if (walk->abandoned || walk->failures >= FAILURE_LIMIT || reply == NULL ||
        reply->outcome == INFLUXQL_FAILED)
        walk_abandon(walk);
}

void walk_abandon(struct measurement_pass *walk)
{
    walk->abandoned = true;
    while (walk->waiting != NULL) {
        struct pass_step *step = walk->waiting;
        walk->waiting = step->next;
        finish(walk, step, false);
    }
}
