/* Keeping history and the archive within their own limits, and out of the way of undelivered data.
 */
#pragma once

#include "spool/sweep/scan.h"
#include "spool/sweep/sweep.h"

struct trim_budget {
    uint64_t block_size;
    uint64_t room;              /* what the queues leave of max_size */
    struct disk_space missing;  /* to be freed on the disk */
    struct disk_space at_stake; /* the part of that which a backlog would otherwise give up */
    struct disk_space queued;
};

/* On a full disk so much of the newest batches stays, and as much of the archive's seconds. */
#define RECENT_SIZE (2 * MIB)

/* Removes files until all limits hold. Sets `*freed` to what no queue still holds. */
bool trim_kept(struct sweep *sweep, const struct spool_scan *scan, const struct trim_budget *budget,
               struct disk_space *freed, struct error *error);
