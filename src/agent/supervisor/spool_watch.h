/*
 * The supervisor's view of the spool, which it gets without touching the disk.
 *
 * Each child shows in its status slot when its current file-system call began. A call that takes
 * too long means that the spool is stalled. The slots also have the points that collectors have
 * lost, or hold in memory only and so lose if they die. The supervisor takes over these counts, and
 * has a disk job add them to the ledgers as soon as the spool allows it.
 */
#pragma once

#include "agent/disk_job.h"
#include "agent/supervisor/child.h"

/* A zeroed one with `status` set is ready. */
struct spool_watch {
    struct status_slot *status; /* the supervisor's own */
    int64_t stalled_at;         /* monotonic time of the last check, while it is stalled; or 0 */
    uint64_t uncounted[STREAM_COUNT]; /* lost points that the ledgers do not have yet */
    uint64_t counting[STREAM_COUNT];  /* those among them that `job` is adding */
    struct disk_job job;
    int64_t retry_at;
};

/* Takes over the losses of a child that has exited, or that the supervisor gives up on. */
void spool_watch_child_gone(struct spool_watch *watch, const struct child *child);

/* Raises or clears the alert, and counts losses. Returns the monotonic time of the next check. */
int64_t spool_watch_check(struct spool_watch *watch, const struct child *children,
                          const struct config *config, int64_t now);

/* Counts the remaining losses, or logs their number if the spool does not take it. */
void spool_watch_finish(struct spool_watch *watch, const struct config *config);
