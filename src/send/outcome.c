#include "send/outcome.h"

#include "base/text.h"

enum {
    MAX_REFUSALS = 16,
};

void outcome_start(struct outcome *outcome, size_t line_count)
{
    outcome_free(outcome);
    outcome->line_count = line_count;
    outcome->tally.of[FATE_PENDING] = line_count;
}

void outcome_set(struct outcome *outcome, size_t line, enum fate fate)
{
    if (outcome->fates == NULL)
        outcome->fates = xcalloc(outcome->line_count, sizeof *outcome->fates);
    outcome->tally.of[outcome->fates[line]]--;
    outcome->tally.of[fate]++;
    outcome->fates[line] = (uint8_t)fate;
}

void outcome_set_all(struct outcome *outcome, enum fate fate)
{
    outcome->shared = fate;
    outcome->tally = outcome_tally(outcome, (struct line_range){0, outcome->line_count});
}

void outcome_explain(struct outcome *outcome, enum fate fate, const char *reply)
{
    if (fate == FATE_UNCONFIRMED)
        text_copy_truncated(outcome->last_unconfirmed, LEDGER_TEXT_SIZE, span_of(reply));
    if (fate <= FATE_UNCONFIRMED)
        return;
    outcome->last_loss_fate = fate;
    text_copy_truncated(outcome->last_loss, LEDGER_TEXT_SIZE, span_of(reply));
    if (fate == FATE_REFUSED && outcome->refusals.count < MAX_REFUSALS &&
        !strlist_has(&outcome->refusals, reply))
        strlist_add(&outcome->refusals, reply);
}

struct tally outcome_tally(const struct outcome *outcome, struct line_range lines)
{
    struct tally tally = {0};

    if (outcome->fates == NULL)
        tally.of[outcome->shared] = lines.end - lines.first;
    for (size_t line = lines.first; outcome->fates != NULL && line < lines.end; line++)
        tally.of[outcome->fates[line]]++;
    return tally;
}

void outcome_free(struct outcome *outcome)
{
    free(outcome->fates);
    strlist_free(&outcome->refusals);
    *outcome = (struct outcome){0};
}

uint64_t tally_lost(const struct tally *tally)
{
    return tally->of[FATE_TOO_OLD] + tally->of[FATE_REJECTED] + tally->of[FATE_REFUSED];
}

uint64_t tally_settled(const struct tally *tally)
{
    return tally->of[FATE_SENT] + tally->of[FATE_UNCONFIRMED] + tally_lost(tally);
}

/* Lines over a limit of the database are kept, since they can be requeued once it is raised. */
enum fate fate_of_dropped(enum cause cause)
{
    if (cause == CAUSE_SERIES_LIMIT || cause == CAUSE_SCHEMA_LIMIT)
        return FATE_REFUSED;
    return cause == CAUSE_TOO_OLD ? FATE_TOO_OLD : FATE_REJECTED;
}
