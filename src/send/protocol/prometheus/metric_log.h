/*
 * What a queue has sent of each metric, which is one name with its labels.
 *
 * A store of Prometheus's kind refuses a sample that it has already in the same words as one that
 * it will never have, and names no more than one. Knowing which samples may be repeats spares a
 * search through every series. The log is only a hint: every sample is still offered to the server,
 * and no sample is dropped before the server has refused it or others like it.
 *
 * The log is kept in the queue's file `metrics`, which docs/spool.md describes.
 */
#pragma once

#include "base/buf.h"

/* For a time that a record does not have. */
#define NO_SAMPLE INT64_MIN

/* Times of samples are milliseconds since 1970. */
struct metric_record {
    uint64_t hash;  /* of its name and labels */
    int64_t first;  /* the oldest sample that the server may have from us */
    int64_t newest; /* and the newest, */
    uint64_t value; /* with the bits of its value */
    int64_t tried;  /* the newest sample in a request that is not answered yet */
};

/* What only the running sender knows of a metric. Times are monotonic, or 0. */
struct metric_state {
    int64_t accepted_at; /* when the server took its newest sample */
    int64_t refused_at;  /* when the server would take none of its samples */
    uint32_t set;        /* the last sample set that had it, and its number there */
    uint32_t number;
};

/* A zeroed one is empty. */
struct metric_log {
    struct metric_record *records;
    struct metric_state *states; /* one for each record */
    size_t count;
    size_t capacity;
    uint32_t sets; /* how many sample sets have used it */

    uint32_t *slots; /* open addressing; a record's index plus one, or 0 */
    size_t slot_count;
    uint32_t expected;    /* the record after the one that was last found */
    size_t changed_first; /* the records that differ from the file lie in this range */
    size_t changed_end;
    size_t pruned_count; /* `count` after the last pruning */
};

/* The index of a metric's record, which is added if need be. It lasts until the log is pruned. */
uint32_t metric_log_find(struct metric_log *log, uint64_t hash);

/* A record that the caller is about to change. */
static inline struct metric_record *metric_log_edit(struct metric_log *log, uint32_t index)
{
    log->changed_first = log->changed_end > 0 ? MIN(log->changed_first, index) : index;
    log->changed_end = MAX(log->changed_end, (size_t)index + 1);
    return &log->records[index];
}

/* Gives a name to `owner`, unless another has it. Returns whether `owner` has it now. */
bool metric_log_claim(struct metric_log *log, uint64_t name, uint64_t owner, int64_t now);

/* Once the log has grown by much, forgets metrics that have ended. `now` is in milliseconds. */
void metric_log_prune(struct metric_log *log, int64_t now);

/* Reads an empty log from a queue's file, and writes the changes back. A failure costs requests. */
void metric_log_load(struct metric_log *log, const char *spool_dir, const char *queue);
void metric_log_save(struct metric_log *log, const char *spool_dir, const char *queue);

/* Frees the memory and leaves it zeroed. */
void metric_log_free(struct metric_log *log);
