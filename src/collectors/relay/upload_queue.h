/*
 * The bodies of a relay's requests, from their first byte until they are on disk.
 *
 * A body is held in memory until it is complete, so that a truncated or oversized one stores
 * nothing. Complete bodies are parsed and written to the sink in order, in rounds of a bounded
 * size. Each round ends in one commit, and the bodies that arrive meanwhile share the next one.
 */
#pragma once

#include <sys/queue.h>

#include "pipeline/collector.h"

struct upload_queue_limits {
    int64_t max_body;    /* one body, as sent and once inflated */
    int64_t max_pending; /* all bodies together, as sent */
};

enum upload_format {
    UPLOAD_LINES,
    UPLOAD_GZIPPED_LINES,
    UPLOAD_REMOTE_WRITE,
};

TAILQ_HEAD(upload_list, upload);

struct upload {
    /* Set by the caller, in a zeroed struct. */
    enum lines_kind kind;
    int64_t precision;
    int64_t arrival; /* wall time */
    enum upload_format format;
    void (*on_done)(struct upload *upload); /* for one that was submitted */

    /* The reply: an HTTP status, or 0 while there is none yet, and the reason for a failure. */
    unsigned status;
    struct buf reason;

    struct buf body;
    struct upload_list *list; /* the list that holds it, or NULL */
    TAILQ_ENTRY(upload) link;
};

struct upload_queue;

/* Both arguments must outlive it. */
struct upload_queue *upload_queue_new(struct collector *collector,
                                      const struct upload_queue_limits *limits);

/* Refuses an upload whose body would have this size, if that is too large. */
void upload_queue_check_size(struct upload_queue *upload_queue, struct upload *upload,
                             uint64_t size);

/* Appends to a body that has no reply yet. This may refuse it, or other incomplete ones. */
void upload_queue_receive(struct upload_queue *upload_queue, struct upload *upload,
                          struct span piece);

/* Queues a complete upload that has no reply yet. `on_done` may be called before this returns. */
void upload_queue_submit(struct upload_queue *upload_queue, struct upload *upload);

/* Frees what an upload holds. It must be done, or never have been submitted. */
void upload_queue_release(struct upload_queue *upload_queue, struct upload *upload);

/* Answers all submitted uploads with 503, so that their clients retry. Submit none after this. */
void upload_queue_shutdown(struct upload_queue *upload_queue);

/* Frees a queue that is shut down, and whose uploads are released. */
void upload_queue_free(struct upload_queue *upload_queue);
