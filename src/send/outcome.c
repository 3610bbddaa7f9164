#include "send/outcome.h"

#include "base/text.h"

enum {
    MAX_REFUSALS = 16,
};

/* Lines over the series limit are kept, since they can be requeued once the limit is raised. */
enum loss outcome_loss_for(enum cause cause)
{
    if (cause == CAUSE_SERIES_LIMIT)
        return LOSS_REFUSED;
    if (cause == CAUSE_TOO_OLD || cause == CAUSE_OUT_OF_ORDER || cause == CAUSE_BEFORE_HORIZON)
        return LOSS_TOO_OLD;
    return LOSS_REJECTED;
}

void outcome_add_loss(struct outcome *outcome, enum loss loss, enum cause cause, uint64_t points,
                      const char *reply)
{
    if (points == 0)
        return;
    outcome->lost[loss] += points;
    outcome->last_cause = cause;
    text_copy_truncated(outcome->last_loss, sizeof outcome->last_loss, span_of(reply));
    if (loss == LOSS_REFUSED && outcome->refusals.count < MAX_REFUSALS &&
        !strlist_has(&outcome->refusals, reply))
        strlist_add(&outcome->refusals, reply);
}

void outcome_add_done(struct outcome *outcome, uint64_t points, const struct verdict *verdict,
                      const char *reply)
{
    const uint64_t dropped = MIN(verdict->dropped, points);

    outcome->sent += points - dropped;
    outcome->skipped_fields += verdict->omitted_fields;
    outcome_add_loss(outcome, verdict->cause == CAUSE_TOO_OLD ? LOSS_TOO_OLD : LOSS_REJECTED,
                     verdict->cause, dropped, reply);
}

uint64_t outcome_lost(const struct outcome *outcome)
{
    uint64_t points = 0;

    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        points += outcome->lost[loss];
    return points;
}

void outcome_free(struct outcome *outcome)
{
    strlist_free(&outcome->refusals);
    *outcome = (struct outcome){0};
}
