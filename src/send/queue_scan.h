/*
 * A sender's view of its queue: the waiting batches in order, to be taken from either end. The
 * kernel tells it of new files, but only as a hint, and it also looks now and then.
 */
#pragma once

#include "base/loop.h"
#include "spool/queue.h"

enum end {
    END_NEWEST,
    END_OLDEST,
    END_COUNT,
};

struct listing {
    const char *spool_dir;
    const char *queue;
    void (*on_change)(void *owner);
    void *owner;

    struct batch_list batches;
    size_t first; /* those before it have been taken, and so have those from `batches.count` on */
    bool stale;   /* files may have come since */
    bool watched; /* the kernel would tell of them */
    int64_t listed_at; /* monotonic */
    int64_t cost;      /* how long that took */
    int notify_fd;
    uv_poll_t *notify;
};

/* Starts a listing whose first four members are set, and the rest zero. */
void listing_open(struct listing *listing);
void listing_close(struct listing *listing);

/* The monotonic time at which the queue should be read again. */
int64_t listing_due(const struct listing *listing);

/* Reads the queue if that is due. */
bool listing_refresh(struct listing *listing, struct error *error);

/* The batch at one end, or NULL; and taking it off. */
const struct batch *listing_peek(const struct listing *listing, enum end end);
void listing_take(struct listing *listing, enum end end);

/* Puts back the batch that was last taken from an end, with no refresh in between. */
void listing_return(struct listing *listing, enum end end, const struct batch *batch);
