#include "send/policy/recent_losses.h"

#include "base/clock.h"

/* A loss of the newest data shows for this long if nothing follows it. Two within this are a
 * pattern. */
#define MEMORY HOUR

/* A pattern is taken to have ended once it has missed a beat, but no sooner than this. */
#define MIN_PATTERN_TIME MINUTE

void recent_losses_add(struct recent_losses *losses, const struct batch *file,
                       const struct outcome *outcome, struct line_range lines, int64_t now)
{
    const struct tally tally = outcome_tally(outcome, lines);
    struct last_data *last = &losses->last[batch_is_in_sequence(file)];
    /* It is no surprise that a replay is not confirmed. New points that are not are likely lost. */
    const bool is_new = file->time > MAX(last->published, losses->started);
    const bool is_lost = tally_lost(&tally) > 0;
    const bool is_trouble = is_lost || (is_new && tally.of[FATE_UNCONFIRMED] > 0);

    if (tally_settled(&tally) > 0 && file->time > last->published)
        *last = (struct last_data){file->time, 0};
    if (!is_trouble)
        return;
    if (file->time == last->published)
        last->lost_at = now;
    if (losses->times[0] != now)
        losses->times[1] = losses->times[0];
    losses->times[0] = now;
    memcpy(losses->reason, is_lost ? outcome->last_loss : outcome->last_unconfirmed,
           sizeof losses->reason);
}

bool recent_losses_go_on(const struct recent_losses *losses, int64_t now)
{
    const int64_t period = losses->times[1] != 0 ? losses->times[0] - losses->times[1] : 0;
    const int64_t pattern_time = MAX(period + period / 2, MIN_PATTERN_TIME);

    for (size_t kind = 0; kind < COUNT_OF(losses->last); kind++)
        if (losses->last[kind].lost_at != 0 &&
            now - losses->last[kind].lost_at < MAX(pattern_time, MEMORY))
            return true;
    return period > 0 && period < MEMORY && now - losses->times[0] < pattern_time;
}
