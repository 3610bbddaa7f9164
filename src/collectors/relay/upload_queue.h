/*
 * The bodies of a relay's requests, from their first byte until they are on disk.
 *
 * A body is held until it is whole, so that one which is cut short or too large stores nothing.
 * Whole ones go to the sink in turn. One commit is under way at a time, and all that arrive
 * meanwhile share the next.
 */
#pragma once

#include <sys/queue.h>

#include "pipeline/collector.h"

struct upload_queue_limits {
    int64_t max_body;    /* one body, as sent and once inflated */
    int64_t max_pending; /* all bodies together, as sent */
};

TAILQ_HEAD(upload_list, upload);

struct upload {
    /* Set by the caller, in a zeroed one. */
    enum lines_kind kind;
    int64_t precision;
    int64_t arrival; /* wall time */
    bool gzipped;
    void (*on_settled)(struct upload *upload); /* for one that was submitted */

    /* The verdict: an HTTP status, which is 0 until there is one, and the reason for a failure. */
    unsigned status;
    struct buf reason;

    struct buf body;
    struct upload_list *list; /* where it is, if anywhere */
    TAILQ_ENTRY(upload) link;
};

struct upload_queue;

/* Both arguments must outlive it. */
struct upload_queue *upload_queue_new(struct collector *collector,
                                      const struct upload_queue_limits *limits);

/* Refuses an upload whose body would have this size, if that is too large. */
void upload_queue_expect(struct upload_queue *upload_queue, struct upload *upload, uint64_t size);

/* Adds to a body, unless it has a verdict. This may refuse it, or others that are incomplete. */
void upload_queue_receive(struct upload_queue *upload_queue, struct upload *upload,
                          struct span piece);

/* Takes a whole upload that has no verdict. `on_settled` may be called before this returns. */
void upload_queue_submit(struct upload_queue *upload_queue, struct upload *upload);

/* Frees what an upload holds. It must be settled, or never have been submitted. */
void upload_queue_forget(struct upload_queue *upload_queue, struct upload *upload);

/* Settles all that were submitted, now and later, with a request to try again. */
void upload_queue_shut(struct upload_queue *upload_queue);

/* Frees an inbox that is shut, and whose uploads are forgotten. */
void upload_queue_free(struct upload_queue *upload_queue);
