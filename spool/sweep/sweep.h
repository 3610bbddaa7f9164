/* The janitor's work: recovering unfinished files, enforcing the limits, and joining small files.
 */
#pragma once

#include "base/clock.h"
#include "spool/batch.h"
#include "spool/clock_steps.h"
#include "spool/queue/ledger.h"

/* A sender that keeps up takes each file sooner than this. */
#define BEHIND_AGE SECOND

/* More than a node writes between two sweeps. */
#define AMPLE_ROOM GIB

/* An amount of disk: bytes, or a share of the file system. */
struct disk_share {
    int64_t bytes;
    double percent;
};

struct spool_limits {
    int64_t max_age[STREAM_COUNT];
    int64_t max_size;
    struct disk_share min_free;
    int64_t history_age; /* 0 keeps none */
    int64_t history_max_size;
};

/* An amount of both things that a file system can run out of. */
struct disk_space {
    uint64_t bytes;
    uint64_t inodes;
};

/* When history is next to be listed, and its size at the last listing. Zeroed, it is due. */
struct history_schedule {
    int64_t due; /* monotonic */
    uint64_t size;
};

struct sweep {
    /* Set by the caller. */
    const struct spool *spool;
    const struct routes *routes;
    const struct spool_limits *limits;
    struct clock_steps *clock_steps;  /* the sweep updates it */
    struct history_schedule *history; /* likewise */
    bool sending; /* an agent runs: keep the reserve, and give its senders a moment for new files */
    line_sorter *sort_lines; /* for recompressing a backlog; with NULL, that is not done */

    /* The results. */
    uint64_t lost[LOSS_COUNT]; /* points, summed over the queues */
    bool short_of_space;       /* less than min_free is free, in blocks or in inodes */
    bool has_ample_room;       /* a few seconds of writing cannot reach max_size or min_free */
    bool idle;                 /* there is ample room, no backlog, and no short age limit */
    int64_t clock_step;        /* since the last sweep, or 0 */
};

/* Does one round, which takes a bounded time to join. A failure of one part stops no other. */
bool sweep_spool(struct sweep *sweep, struct error *error);
