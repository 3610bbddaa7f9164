#include "send/bisect.h"

#include "line/parse.h"

static void push(struct bisection *bisection, struct span text, size_t points)
{
    bisection->parts =
        xgrow(bisection->parts, bisection->count, &bisection->capacity, sizeof(struct part));
    bisection->parts[bisection->count++] = (struct part){.text = text, .points = points};
}

static struct part *last(const struct bisection *bisection)
{
    return &bisection->parts[bisection->count - 1];
}

/* The part that is being worked on is always the last. */
static struct part *choose(struct bisection *bisection, struct part *part)
{
    const struct part chosen = *part;

    memmove(part, part + 1, (size_t)(last(bisection) - part) * sizeof *part);
    *last(bisection) = chosen;
    return last(bisection);
}

static void drop_last(struct bisection *bisection)
{
    free(last(bisection)->why);
    bisection->count--;
}

static void split_last(struct bisection *bisection)
{
    const struct part whole = *last(bisection);
    const size_t first_points = whole.points / 2;
    struct span rest = whole.text;
    struct span line;

    for (size_t i = 0; i < first_points; i++)
        line_next(&rest, &line);
    drop_last(bisection);
    push(bisection, rest, whole.points - first_points);
    push(bisection, span_between(whole.text.data, rest.data), first_points);
}

void bisect_start(struct bisection *bisection, struct span text, size_t points,
                  uint64_t first_refusal, uint64_t accepted)
{
    *bisection = (struct bisection){.first_refusal = first_refusal, .accepted_at_start = accepted};
    if (points > 0)
        push(bisection, text, points);
}

static struct part *find(const struct bisection *bisection, enum part_state state)
{
    for (size_t i = bisection->count; i-- > 0;)
        if (bisection->parts[i].state == state)
            return &bisection->parts[i];
    return NULL;
}

static bool is_exhausted(const struct bisection *bisection)
{
    const size_t limit = BISECT_FAILURE_LIMIT + BISECT_FAILURES_EARNED * bisection->deliveries;

    return bisection->failures >= MIN(limit, BISECT_HIGHEST_LIMIT);
}

/*
 * While the endpoint takes nothing, the smallest part is split, and one line that fails shows
 * cheaply that the rest is no use. Once it takes data, the largest is, so that if the limit is
 * reached, few good lines share a part with a bad one.
 */
static struct part *worth_splitting(const struct bisection *bisection, uint64_t accepted)
{
    const bool largest = accepted > MIN(bisection->accepted_at_start, bisection->first_refusal);
    struct part *best = NULL;

    for (size_t i = 0; i < bisection->count; i++) {
        struct part *part = &bisection->parts[i];
        if (best == NULL || (largest ? part->points > best->points : part->points < best->points))
            best = part;
    }
    return best != NULL && best->points > 1 && !is_exhausted(bisection) ? best : NULL;
}

const struct part *bisect_next(struct bisection *bisection, size_t ceiling, uint64_t accepted)
{
    struct part *part = find(bisection, PART_UNTRIED);

    if (bisection->halted)
        return NULL;
    if (part == NULL && (part = worth_splitting(bisection, accepted)) != NULL) {
        choose(bisection, part);
        split_last(bisection);
        part = last(bisection);
    }
    if (part == NULL && accepted > bisection->first_refusal)
        part = find(bisection, PART_DOUBTFUL);
    if (part == NULL)
        return NULL;
    for (choose(bisection, part); last(bisection)->text.length > ceiling;) {
        if (last(bisection)->points == 1)
            break;
        split_last(bisection);
    }
    bisection->accepted_at_send = accepted;
    return last(bisection);
}

void bisect_learn(struct bisection *bisection, struct verdict verdict, const char *why,
                  uint64_t accepted)
{
    struct part *part = last(bisection);

    if (verdict.action == ACTION_DONE) {
        bisection->deliveries++;
        drop_last(bisection);
        return;
    }
    bisection->failures++;
    bisection->halted = verdict.action == ACTION_YIELD;
    free(part->why);
    part->why = xstrdup(why);
    if (!verdict_refuses(verdict)) {
        part->state = PART_FAILED;
        return;
    }
    bisection->first_refusal = MIN(bisection->first_refusal, accepted);
    part->state =
        bisection->accepted_at_send > bisection->first_refusal ? PART_CONDEMNED : PART_DOUBTFUL;
}

bool bisect_rejects(const struct bisection *bisection, const struct part *part)
{
    return part->state == PART_CONDEMNED && (part->points == 1 || is_exhausted(bisection));
}

void bisect_free(struct bisection *bisection)
{
    while (bisection->count > 0)
        drop_last(bisection);
    free(bisection->parts);
    *bisection = (struct bisection){0};
}
