/* The janitor's work: recovering unfinished files, enforcing the limits, and joining small files.
 */
#pragma once

#include "spool/ledger.h"
#include "spool/timeline.h"

/* An amount of disk: bytes, or a share of the file system. */
struct disk_share {
    int64_t bytes;
    double percent;
};

struct spool_limits {
    int64_t max_age[STREAM_COUNT];
    int64_t max_size;
    struct disk_share min_free;
};

struct sweep {
    /* Set by the caller. */
    const struct spool *spool;
    const struct routes *routes;
    const struct spool_limits *limits;
    struct timeline *timeline; /* the sweep updates it */
    bool sending; /* an agent runs: keep the reserve, and give its senders a moment for new files */

    /* The results. */
    uint64_t lost[LOSS_COUNT]; /* points, summed over the queues */
    bool short_of_space;       /* less than min_free is free, in blocks or in inodes */
    int64_t clock_step;        /* since the last sweep, or 0 */
};

/* Does one round, which takes a bounded time to join. A failure of one part stops no other. */
bool sweep_spool(struct sweep *sweep, struct error *error);
