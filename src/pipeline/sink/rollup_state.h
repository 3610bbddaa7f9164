/*
 * A collector's rollup in the running agent, kept across restarts.
 *
 * A minute that is open at a clean stop is saved in the spool's `minutes` directory, and the
 * collector's next run goes on from there. It is never left in a queue: queues are not delivered in
 * order, so the part could arrive after the whole and overwrite it. In case there is no next run,
 * it is lent to the queues for as long as a stopping sender or `flush` is at work.
 */
#pragma once

#include "pipeline/sink/rollup.h"
#include "spool/batch.h"
#include "spool/spool.h"

/* A saved minute this old has ended, and its collector has had time to come back for it. */
#define ROLLUP_STATE_MAX_AGE (2 * MINUTE)

struct rollup_state;

/* Starts a rollup in front of `next` for the collector of `section`. All three must outlive it. */
struct rollup_state *rollup_state_start(struct sink *next, const char *spool_dir,
                                        const char *section);

struct sink *rollup_state_sink(struct rollup_state *state);

/* Saves the open minutes, or sends them on if that fails, and frees it. */
void rollup_state_stop(struct rollup_state *state);

/* Moves the minutes that were saved more than ROLLUP_STATE_MAX_AGE before `now` into the queues. */
bool rollup_state_queue_abandoned(const struct spool *spool, const struct routes *routes,
                                  int64_t now, struct error *error);

/* Copies of saved minutes that are in the queues for the time being. A zeroed one is empty. */
struct rollup_copies {
    const char *spool_dir;
    const struct routes *routes;
    struct batch_list batches;
};

/* Queues a copy of every saved minute. The arguments must outlive the loan. Failures are logged. */
struct rollup_copies rollup_state_queue_copies(const char *spool_dir, const struct routes *routes);

/* Takes back what was not delivered, once the senders have stopped, and frees the loan. */
void rollup_state_remove_copies(struct rollup_copies *copies);
