/*
 * Merging the archive's small files into large ones, which are denser and quicker to read. Twelve
 * of a size become one, so a point is written three or four times in all.
 */
#pragma once

#include "base/containers/strlist.h"
#include "spool/sweep/sweep.h"

/* Set the first two members of a zeroed one. Its owner frees the lists. */
struct archive_merger {
    const struct spool_limits *limits;
    _Atomic int64_t *heartbeat; /* kept at the monotonic time during a long merge */
    struct strlist left_alone;  /* paths of files that are damaged, or have too many series */
    struct strlist damage;      /* what is wrong with those that are damaged */
};

/* Does one merge, if one is due, and says so in `*has_merged`. The caller holds ARCHIVE_LOCK. */
bool merge_next(struct archive_merger *merger, const struct spool *spool, bool *has_merged,
                struct error *error);
