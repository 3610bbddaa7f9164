/*
 * Listing a queue for its sender, and knowing when to do so again. inotify reports new files, but
 * only as a hint: the queue is also listed at intervals.
 */
#pragma once

#include "base/io/loop.h"
#include "send/policy/worklist.h"
#include "spool/queue/queue.h"

struct queue_scan {
    /* Set by the caller, in a zeroed one. */
    const char *spool_dir;
    const char *queue;
    bool all_in_sequence; /* as in send/policy/worklist.h */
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

/* Fills a zeroed listing. The caller frees its files, also after a failure. */
bool queue_scan_list(struct queue_scan *scan, struct queue_listing *listing, struct error *error);
