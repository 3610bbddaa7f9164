/* What has been proved about some lines so far. */
#pragma once

#include "base/strlist.h"
#include "send/verdict.h"

/* A zeroed one has no lines. */
struct outcome {
    uint64_t sent;
    uint64_t skipped_fields;
    uint64_t lost[LOSS_COUNT];
    char last_loss[LEDGER_TEXT_SIZE]; /* the reply that proved the latest loss */
    enum cause last_cause;            /* and what that reply names */
    struct strlist refusals;          /* the first few different replies behind LOSS_REFUSED */
};

/* The loss that the lines of a partial write count as. */
enum loss outcome_loss_for(enum cause cause);

/* Counts lost lines, with the reply that proved it. */
void outcome_add_loss(struct outcome *outcome, enum loss loss, enum cause cause, uint64_t points,
                      const char *reply);

/* Counts the `points` lines of a request whose verdict is ACTION_DONE. */
void outcome_add_done(struct outcome *outcome, uint64_t points, const struct verdict *verdict,
                      const char *reply);

/* The lines that are lost, for any reason. */
uint64_t outcome_lost(const struct outcome *outcome);

/* Frees the memory and leaves it zeroed. */
void outcome_free(struct outcome *outcome);
