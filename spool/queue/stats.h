/*
 * How each queue is doing, from the spool alone: for `status`, `flush` and the agent's own points.
 */
#pragma once

#include "spool/queue/queue.h"

struct queue_stats {
    char *name;
    bool orphan; /* no endpoint takes from it */
    struct queue_totals subdirs[SUBDIR_COUNT];
    struct ledger ledger; /* with the state QUEUE_DISK_ERROR if the queue is not usable */
    int64_t loss_age;     /* the time since the last loss, if there was one */
};

struct spool_stats {
    struct queue_stats *queues; /* those of `routes`, then the orphans */
    size_t count;
};

/* Reads a spool, which need not exist. One queue's error is no failure. Always free the result. */
bool stats_read(struct spool_stats *stats, const char *spool_dir, const struct routes *routes,
                struct error *error);
void stats_free(struct spool_stats *stats);
