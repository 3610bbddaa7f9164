/* Keeping history within its own limits, and out of the way of undelivered data. */
#pragma once

#include "spool/sweep/scan.h"
#include "spool/sweep/sweep.h"

struct history_budget {
    uint64_t block_size;
    uint64_t room;             /* what the queues leave of max_size */
    bool queues_overflow;      /* they may be over max_size, so history must release their files */
    struct disk_space missing; /* to be freed on the disk */
};

/* Removes the oldest history until all limits hold. Sets `*freed` to what no queue still holds. */
bool history_trim(struct sweep *sweep, const struct spool_scan *scan,
                  const struct history_budget *budget, struct disk_space *freed,
                  struct error *error);
