/*
 * A collector's rollup in the running agent, kept across restarts.
 *
 * A minute that is open at a clean stop is saved in the spool's `minutes` directory, and the
 * collector's next run continues from there. A minute is queued once, when it is complete or will
 * never be. Queues are not delivered in order, so a part that was queued earlier could arrive after
 * the complete minute and overwrite it.
 */
#pragma once

#include "pipeline/sink/rollup.h"
#include "spool/clock_steps.h"

/* While an agent runs, a collector has this long to come back for its saved minute. */
#define ROLLUP_STATE_MAX_AGE (2 * MINUTE)

struct rollup_state;

/* Starts a rollup in front of `next` for the collector of `section`. All three must outlive it. */
struct rollup_state *rollup_state_start(struct sink *next, const char *spool_dir,
                                        const char *section);

struct sink *rollup_state_sink(struct rollup_state *state);

/* Saves the open minutes, or sends them on if that fails, and frees it. */
void rollup_state_stop(struct rollup_state *state);

/*
 * Queues the saved minutes that have ended, and removes them. If `agent_runs`, it leaves those that
 * are younger than ROLLUP_STATE_MAX_AGE. `*left` is set to the number of files that remain.
 */
bool rollup_state_queue_ended(const struct spool *spool, const struct routes *routes,
                              const struct clock_steps *steps, bool agent_runs, size_t *left,
                              struct error *error);
