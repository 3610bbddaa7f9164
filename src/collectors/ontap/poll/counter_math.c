#include "collectors/ontap/poll/counter_math.h"

#include <stddef.h>

/*
 * A fall may be a reset, or a dip that will end in a jump back to the old series. Nothing tells
 * them apart at the time, so the old value is marked and the interval that reaches it is withheld.
 * After a real reset that costs one interval, on the day that the counter gets there again.
 *
 * There are several marks because a dip can follow a reset. The newest takes the last place.
 */
void history_interrupt(struct counter_history *history)
{
    size_t place = 0;

    if (!history->has_baseline)
        return;
    while (place < HISTORY_MARKS - 1 && history->marks[place] != 0)
        place++;
    if (history->baseline != 0)
        history->marks[place] = history->baseline;
    history->has_baseline = false;
}

/* Clears the marks that `sample` has reached. Returns whether there were any. */
static bool reach_marks(struct counter_history *history, uint64_t sample)
{
    bool reached = false;

    for (size_t i = 0; i < HISTORY_MARKS; i++) {
        if (history->marks[i] != 0 && sample >= history->marks[i]) {
            history->marks[i] = 0;
            reached = true;
        }
    }
    return reached;
}

struct change history_advance(struct counter_history *history, uint64_t sample)
{
    const bool jumped_back = reach_marks(history, sample);
    const bool fell = sample < history->baseline;
    /* ONTAP has answered with all zeros, so a step up from zero may be a lifetime's total. */
    const bool left_zero = history->baseline == 0 && sample != 0;
    struct change change = {.kind = CHANGE_UNKNOWN, .sample = sample};

    if (history->has_baseline && (fell || left_zero)) {
        history_interrupt(history);
        return change;
    }
    if (history->has_baseline && !jumped_back) {
        change.kind = CHANGE_KNOWN;
        change.delta = sample - history->baseline;
    }
    history->baseline = sample;
    history->has_baseline = true;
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

    if (formula->is_latency && (delta == 0 || (double)base <= formula->min_ops_rate * seconds))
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

struct counter_value value_percentage(struct counter_value part, struct counter_value total)
{
    if (part.kind != VALUE_KNOWN)
        return part;
    if (total.kind != VALUE_KNOWN)
        return total;
    return known(divide(100 * part.number, total.number), total.number);
}

/* A sum that lacks a part is wrong rather than small, so one withheld part withholds the total. */
void value_merge(struct counter_value *total, struct counter_value part, enum counter_type type)
{
    if (part.kind == VALUE_ABSENT || total->kind == VALUE_WITHHELD)
        return;
    if (part.kind == VALUE_WITHHELD || total->kind == VALUE_ABSENT) {
        *total = part;
    } else if (counter_has_base(type)) {
        const double weight = total->weight + part.weight;
        *total = known(divide(total->number * total->weight + part.number * part.weight, weight),
                       weight);
    } else {
        total->number += part.number;
    }
}
