/*
 * Listing a queue for its sender, and knowing when to do so again. inotify reports new files, but
 * only as a hint: the queue is also listed at intervals.
 */
#pragma once

#include "base/loop.h"
#include "spool/queue.h"

struct queue_scan {
    /* Set by the caller, in a zeroed one. */
    const char *spool_dir;
    const char *queue;
    bool ordered; /* no file may be listed without all that were published before it */
    void (*on_change)(void *owner);
    void *owner;

    bool stale;          /* files may have come since the last listing */
    bool watched;        /* inotify would report them */
    int64_t gathered_at; /* when the files that come with a new one will be there too */
    int64_t listed_at;   /* monotonic */
    int64_t cost;        /* how long that took */
    int notify_fd;
    uv_poll_t *notify;
};

/* Starts and stops watching. */
void queue_scan_open(struct queue_scan *scan);
void queue_scan_close(struct queue_scan *scan);

/* The monotonic time at which to list again. It is sooner if new files are `wanted` now. */
int64_t queue_scan_due(const struct queue_scan *scan, bool wanted);

/* Replaces `files` with the waiting batches, oldest first. */
bool queue_scan_list(struct queue_scan *scan, struct batch_list *files, struct error *error);
