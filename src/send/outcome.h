/* What has been proved so far about each line of a job. */
#pragma once

#include "base/containers/strlist.h"
#include "send/verdict.h"

/* From FATE_SENT on, a line is settled, and a later fate is a worse one. */
enum fate {
    FATE_PENDING,
    FATE_HELD, /* pending, and not to be sent before an earlier line that keeps failing */
    FATE_SENT,
    FATE_UNCONFIRMED, /* the server will not take it, perhaps because it has it */
    FATE_TOO_OLD,
    FATE_REJECTED,
    FATE_REFUSED, /* to be quarantined */
    FATE_COUNT,
};

/* Lines from `first` up to, but not including, `end`. */
struct line_range {
    size_t first;
    size_t end;
};

/* How many lines have each fate. */
struct tally {
    uint64_t of[FATE_COUNT];
};

/* A zeroed one has no lines. */
struct outcome {
    size_t line_count;
    struct tally tally;
    uint8_t *fates; /* of each line; NULL while they all have `shared` */
    enum fate shared;
    uint64_t skipped_fields;

    char last_loss[LEDGER_TEXT_SIZE]; /* the reply that proved the latest loss */
    enum fate last_loss_fate;
    char last_unconfirmed[LEDGER_TEXT_SIZE];
    struct strlist refusals; /* the first few different replies behind FATE_REFUSED */
};

/* Starts afresh on lines that are all pending. */
void outcome_start(struct outcome *outcome, size_t line_count);

/* Gives one line its fate, or gives it to all while none has its own. */
void outcome_set(struct outcome *outcome, size_t line, enum fate fate);
void outcome_set_all(struct outcome *outcome, enum fate fate);

/* Records why lines get a fate. */
void outcome_explain(struct outcome *outcome, enum fate fate, const char *reply);

static inline enum fate outcome_fate(const struct outcome *outcome, size_t line)
{
    return outcome->fates != NULL ? (enum fate)outcome->fates[line] : outcome->shared;
}

/* Counts the fates of some of the lines. */
struct tally outcome_tally(const struct outcome *outcome, struct line_range lines);

/* Frees the memory and leaves it zeroed. */
void outcome_free(struct outcome *outcome);

/* The lines that are lost, for any reason; and those that are settled in any way. */
uint64_t tally_lost(const struct tally *tally);
uint64_t tally_settled(const struct tally *tally);

/* The fate of lines that a server has dropped for a cause. */
enum fate fate_of_dropped(enum cause cause);
