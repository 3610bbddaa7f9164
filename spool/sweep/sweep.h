/* The janitor's work: recovering unfinished files, enforcing the limits, and joining small files.
 */
#pragma once

#include "base/clock.h"
#include "spool/batch.h"
#include "spool/clock_steps.h"
#include "spool/kept.h"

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
    int64_t archive_age[TIER_COUNT]; /* likewise */
    int64_t archive_max_size;
};

/* When history and the archive are next listed, and their last size. Zeroed, it is due. */
struct trim_schedule {
    int64_t due; /* monotonic */
    uint64_t size;
};

struct sweep {
    /* Set by the caller. */
    const struct spool *spool;
    const struct routes *routes;
    const struct spool_limits *limits;
    struct clock_steps *clock_steps; /* the sweep updates it */
    struct trim_schedule *trimming;  /* likewise */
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

/* The bytes that can be written to the spool's disk before min_free is reached. */
bool sweep_disk_room(const struct spool *spool, const struct spool_limits *limits, uint64_t *room,
                     struct error *error);
