/* A queue: the batches that one endpoint has yet to receive, and those that were quarantined. */
#pragma once

#include "spool/batch.h"
#include "spool/clock_steps.h"
#include "spool/fs_ops.h"
#include "spool/queue/ledger.h"
#include "spool/queue_name.h"

enum queue_subdir {
    SUBDIR_READY,
    SUBDIR_QUARANTINE,
    SUBDIR_COUNT,
};

/* What a subdirectory holds. Times are 0 if it is empty. */
struct queue_totals {
    uint64_t files;
    uint64_t points;
    uint64_t bytes;
    int64_t oldest;
    int64_t newest;
    int64_t max_age; /* which after a step of the clock need not be that of `oldest` */
};

enum fetch_result {
    FETCH_OK,
    FETCH_GONE, /* delivered, joined or evicted since it was listed */
    FETCH_DAMAGED,
    FETCH_FAILED,
};

/* The path of a queue's subdirectory, and of a batch in it. */
struct spool_path queue_subdir_path(const char *queue, enum queue_subdir subdir);
struct spool_path queue_batch_path(const char *queue, enum queue_subdir subdir,
                                   const struct batch *batch);

/* Creates whatever is missing of a queue. */
bool queue_create(const struct spool *spool, const char *queue, struct error *error);

/* Whether batches can be added to a queue, and removed from it. */
bool queue_check_writable(const struct spool *spool, const char *queue, struct error *error);

/* Calls `visit` for each batch in a subdirectory, in no set order. Foreign files are skipped. */
bool queue_walk(const struct spool *spool, const char *queue, enum queue_subdir subdir,
                void (*visit)(const struct batch *batch, void *context), void *context,
                struct error *error);

/* Replaces `list` with the batches in a subdirectory, oldest first. */
bool queue_list(const struct spool *spool, const char *queue, enum queue_subdir subdir,
                struct batch_list *list, struct error *error);

/* Counts the batches in a subdirectory. */
bool queue_count(const struct spool *spool, const char *queue, enum queue_subdir subdir,
                 const struct clock_steps *steps, struct queue_totals *totals, struct error *error);

/* Appends a batch's stored bytes to `out` if they are intact. Otherwise `error` says why not. */
enum fetch_result queue_fetch(const struct spool *spool, const char *path,
                              const struct batch *batch, struct buf *out, struct error *error);

/* The same, but it appends the batch's lines. */
enum fetch_result queue_fetch_lines(const struct spool *spool, const char *path,
                                    const struct batch *batch, struct buf *text,
                                    struct error *error);

/* Links the file at `path` into a queue, which is created if need be. It may be there already. */
bool queue_link(const struct spool *spool, const char *path, const char *queue,
                enum queue_subdir subdir, const struct batch *batch, struct error *error);

/* Removes a batch, with its reason if it was quarantined. It may be gone already. */
bool queue_remove(const struct spool *spool, const char *queue, enum queue_subdir subdir,
                  const struct batch *batch, struct error *error);

/* Removes waiting batches and counts them as lost. `*points` grows by what was really removed. */
bool queue_discard(const struct spool *spool, const char *queue, const struct batch_list *batches,
                   enum loss loss, const char *why, uint64_t *points, struct error *error);

/* The path of the file that says why a batch was quarantined. */
struct spool_path queue_reason_path(const char *queue, const struct batch *batch);

/* The path of the file in which a sender by remote write keeps what it has sent of each metric. */
struct spool_path queue_metrics_path(const char *queue);

/* Removes an empty queue with its ledger. Directories that hold foreign files stay. */
bool queue_delete(const struct spool *spool, const char *queue, struct error *error);
