#include "collectors/ontap/poll/counter_math.h"

#include <stddef.h>

/*
 * A fall may be a reset, or a dip that will end in a jump back to the old series. Nothing tells
 * them apart at the time, so the old value is marked and the interval that reaches it is withheld.
 * After a real reset that costs one interval, on the day that the counter gets there again.
 *
 * There are several marks because a dip can follow a reset. The newest takes the last place.
 */
void track_interrupt(struct track *track)
{
    size_t place = 0;

    if (!track->has_baseline)
        return;
    while (place < TRACK_MARKS - 1 && track->marks[place] != 0)
        place++;
    if (track->baseline != 0)
        track->marks[place] = track->baseline;
    track->has_baseline = false;
}

/* Clears the marks that `sample` has reached. Returns whether there were any. */
static bool reach_marks(struct track *track, uint64_t sample)
{
    bool reached = false;

    for (size_t i = 0; i < TRACK_MARKS; i++) {
        if (track->marks[i] != 0 && sample >= track->marks[i]) {
            track->marks[i] = 0;
            reached = true;
        }
    }
    return reached;
}

struct change track_advance(struct track *track, uint64_t sample)
{
    const bool jumped_back = reach_marks(track, sample);
    const bool fell = sample < track->baseline;
    /* ONTAP has answered with all zeros, so a step up from zero may be a lifetime's total. */
    const bool left_zero = track->baseline == 0 && sample != 0;
    struct change change = {.kind = CHANGE_UNKNOWN, .sample = sample};

    if (track->has_baseline && (fell || left_zero)) {
        track_interrupt(track);
        return change;
    }
    if (track->has_baseline && !jumped_back) {
        change.kind = CHANGE_KNOWN;
        change.delta = sample - track->baseline;
    }
    track->baseline = sample;
    track->has_baseline = true;
    return change;
}

bool counter_has_base(enum counter_type type)
{
    return type == COUNTER_AVERAGE || type == COUNTER_PERCENT;
}

static double divide(double dividend, double divisor)
{
    return divisor > 0 ? dividend / divisor : 0;
}

static struct counter_value known(double number, double weight)
{
    return (struct counter_value){VALUE_KNOWN, number, weight};
}

static struct counter_value quotient(const struct formula *formula, uint64_t delta, uint64_t base,
                                     double seconds)
{
    const double scale = formula->type == COUNTER_PERCENT ? 100 : 1;

    if (formula->is_latency && (delta == 0 || (double)base <= formula->least_rate * seconds))
        return known(0, 0);
    return known(divide(scale * (double)delta, (double)base), divide((double)base, seconds));
}

struct counter_value counter_value(const struct formula *formula, struct change counter,
                                   struct change base, double seconds)
{
    const struct counter_value withheld = {.kind = VALUE_WITHHELD};

    if (counter.kind == CHANGE_ABSENT)
        return (struct counter_value){.kind = VALUE_ABSENT};
    if (formula->type == COUNTER_RAW)
        return counter.kind == CHANGE_PARTIAL ? withheld : known((double)counter.sample, 0);
    if (counter.kind != CHANGE_KNOWN || seconds < 0)
        return withheld;
    if (formula->type == COUNTER_DELTA)
        return known((double)counter.delta, 0);
    if (formula->type == COUNTER_RATE)
        return known(divide((double)counter.delta, seconds), 0);
    if (base.kind != CHANGE_KNOWN)
        return withheld;
    return quotient(formula, counter.delta, base.delta, seconds);
}

struct counter_value counter_queue_length(struct change latency, struct change base, double seconds,
                                          double unit)
{
    static const struct formula NO_THRESHOLD = {.type = COUNTER_AVERAGE};
    const struct counter_value mean = counter_value(&NO_THRESHOLD, latency, base, seconds);

    return (struct counter_value){mean.kind, mean.weight * mean.number * unit, 0};
}

/* A sum that lacks a part is wrong rather than small, so one withheld part withholds the whole. */
void value_merge(struct counter_value *whole, struct counter_value part, enum counter_type type)
{
    if (part.kind == VALUE_ABSENT || whole->kind == VALUE_WITHHELD)
        return;
    if (part.kind == VALUE_WITHHELD || whole->kind == VALUE_ABSENT) {
        *whole = part;
    } else if (counter_has_base(type)) {
        const double weight = whole->weight + part.weight;
        *whole = known(divide(whole->number * whole->weight + part.number * part.weight, weight),
                       weight);
    } else {
        whole->number += part.number;
    }
}
