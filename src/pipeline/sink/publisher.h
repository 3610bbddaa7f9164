/*
 * The sink that leads to the spool. Lines are compressed as they come, and published by one worker
 * thread, so that a slow disk never delays a sample. What the disk does not take waits in memory,
 * up to a limit. At the limit, a writer waits for a disk that still works, and otherwise its lines
 * are lost.
 *
 * The status slot always has the number of points that are in memory only, and of those that were
 * lost. The supervisor counts them in the ledgers, even if this process is killed or blocked.
 */
#pragma once

#include "base/process/status_slot.h"
#include "pipeline/sink/sink.h"
#include "spool/batch.h"
#include "spool/spool.h"

/* The topic of the alert that the spool cannot be written. */
#define SPOOL_TOPIC "spool"

/* Compressed bytes that may wait in memory. */
#define PUBLISHER_MEMORY_LIMIT (16 * MIB)

/* These must outlive the publisher. */
struct publisher_options {
    const char *spool_dir;
    const struct routes *routes;
    int64_t flush_interval; /* the longest that a line waits in memory */
    struct status_slot *status;
    bool in_sequence; /* as for batch_is_in_sequence */
    enum batch_origin origin;
};

struct publisher;

struct publisher *publisher_new(const struct publisher_options *options);

struct sink *publisher_sink(struct publisher *publisher);

/* Publishes what is pending now. */
void publisher_flush(struct publisher *publisher);

/* Publishes what is pending, running the loop until that is done or has failed, and frees it. */
void publisher_finish(struct publisher *publisher);
