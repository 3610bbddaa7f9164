/*
 * Reading points from a spool's history, in time order. No agent needs to be running.
 *
 * Only files whose timestamps overlap the range are opened, each when the reading reaches its first
 * timestamp, and their lines are merged. So memory depends on how many files overlap in time, which
 * is about one for each collector, and not on the length of the range.
 */
#pragma once

#include "base/error.h"
#include "line/parse.h"
#include "spool/batch.h"

struct history_query {
    const char *spool_dir;
    struct time_range range; /* of the points' timestamps; may be ALL_TIME */

    /* Optional: whether a series is wanted. It is asked for every line, so it should be quick. */
    bool (*accept)(struct span key, void *context);

    /* Gets each point, valid during the call. Identical lines come once. False ends the reading. */
    bool (*visit)(const struct line *line, void *context);
    void *context;
};

/* A spool that does not exist is empty. A damaged file is logged and skipped. */
bool history_read(const struct history_query *query, struct error *error);

/* The range of all timestamps in history, from the files' names alone; or NO_TIME. */
bool history_extent(const char *spool_dir, struct time_range *extent, struct error *error);
