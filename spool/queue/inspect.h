/* Visiting the queues and batches that an operator names, for the `spool` commands. */
#pragma once

#include "spool/queue/queue.h"

struct inspection {
    /* Set by the caller. */
    const struct strlist *wanted; /* queues, endpoints, and files by name or path; empty for all */
    bool subdirs[SUBDIR_COUNT];   /* where to look in a queue that is wanted as a whole */
    bool (*visit)(struct inspection *inspection, const char *queue, enum queue_subdir subdir,
                  const struct batch *batch);
    struct error *error;

    struct spool spool; /* open during inspect_queues */
    size_t *matches;    /* for each of `wanted` */
    uint64_t files;     /* that inspect_read has read */
    uint64_t damaged;   /* among those */
};

/*
 * Calls `each` for every queue. A spool that does not exist yet is empty. It fails if one of
 * `wanted` matched nothing, unless that is a queue of `routes`.
 */
bool inspect_queues(struct inspection *inspection, const char *spool_dir,
                    const struct routes *routes,
                    bool (*each)(struct inspection *inspection, const char *queue));

/* An `each` that calls `visit` for the queue's wanted batches, oldest first. */
bool inspect_batches(struct inspection *inspection, const char *queue);

/* Whether a batch is wanted or, if `batch` is NULL, its queue. It counts the match. */
bool inspect_selects(const struct inspection *inspection, const char *queue,
                     enum queue_subdir subdir, const struct batch *batch);

/* Appends a batch's lines. Damage is logged and counted, and is not a failure. */
bool inspect_read(struct inspection *inspection, const char *path, const struct batch *batch,
                  struct buf *text);
