/*
 * A collector's rollup in the running agent, kept across restarts.
 *
 * A minute that is open at a clean stop is saved in the spool's `minutes` folder, and not sent: a
 * part could arrive after the whole and overwrite it, and VictoriaMetrics would keep both. The
 * collector's next run goes on from the file. If there is no next run, keeper_release queues it.
 */
#pragma once

#include "collect/rollup.h"
#include "spool/spool.h"

/* A saved minute this old has ended, and its collector has had time to come back for it. */
#define KEEPER_PATIENCE (2 * MINUTE)

struct keeper;

/* Starts a rollup in front of `next` for the collector of `section`. All three must outlive it. */
struct keeper *keeper_start(struct sink *next, const char *spool_path, const char *section);

struct sink *keeper_sink(struct keeper *keeper);

/* Saves the open minutes, or sends them on if that fails, and frees it. NULL is allowed. */
void keeper_stop(struct keeper *keeper);

enum release_scope {
    RELEASE_ABANDONED, /* minutes saved more than KEEPER_PATIENCE ago */
    RELEASE_ALL,       /* younger ones too, whose files stay so that they can still be finished */
};

/* Puts saved minutes into the rollup queues. `now` is the wall time. */
bool keeper_release(const struct spool *spool, const struct routes *routes,
                    enum release_scope scope, int64_t now, struct error *error);
