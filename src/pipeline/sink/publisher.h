/*
 * The sink that leads to the spool. Lines are compressed as they come, and published by one worker
 * thread, so that a slow disk never delays a sample. What the disk does not take waits in a bounded
 * backlog; what does not fit there is counted as lost.
 */
#pragma once

#include "base/status.h"
#include "pipeline/sink/sink.h"
#include "spool/spool.h"

/* Compressed bytes that may wait in memory. */
#define PUBLISHER_BACKLOG_LIMIT (16 * MIB)

/* These must outlive the publisher. */
struct publisher_options {
    const char *spool_dir;
    const struct routes *routes;
    int64_t flush_interval; /* the longest that a line waits in memory */
    struct status_slot *status;
};

struct publisher;

struct publisher *publisher_new(const struct publisher_options *options);

struct sink *publisher_sink(struct publisher *publisher);

/* Publishes what is pending now. */
void publisher_flush(struct publisher *publisher);

/* Publishes what is pending, running the loop until that is done or has failed, and frees it. */
void publisher_finish(struct publisher *publisher);
