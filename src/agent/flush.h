/*
 * Waiting until what is queued now has left the queues. A running agent is asked to send at once.
 * If there is none, this process starts the senders itself.
 */
#pragma once

#include "agent/settings/config.h"

/* What happened to one queue. It is valid during the callback only. */
struct flush_result {
    const char *queue;
    const struct ledger *before;
    const struct ledger *after;
    uint64_t left;          /* points that were queued at the start, and still are */
    bool unreadable;        /* the queue cannot be listed */
    bool removed_by_limits; /* points expired or were evicted during the wait */
};

struct flush_options {
    int64_t timeout; /* 0 waits for as long as there is progress */
    void (*on_progress)(uint64_t points_left);
    void (*on_result)(const struct flush_result *result);
};

/* Sets `*flushed` to whether every queue was emptied by delivery. False if it could not wait. */
bool flush_queues(const struct config *config, const struct flush_options *options, bool *flushed,
                  struct error *error);
