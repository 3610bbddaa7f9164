/* Waits on the event loop for a blocking_call, so that the process does other work meanwhile. */
#pragma once

#include "base/io/blocking_call.h"
#include "base/io/loop.h"

struct call_waiter {
    /* Set by the owner, in a zeroed struct. `has_returned` is false after a timeout. */
    void (*on_done)(struct call_waiter *waiter, bool has_returned);

    /* The rest is private to call_waiter.c. */
    const struct blocking_call *call;
    uv_timer_t *timer;
    int64_t deadline;
    int64_t poll_interval;
};

/* Calls `on_done` once, later: when the started `call` has returned, or after `timeout`. */
void call_waiter_start(struct call_waiter *waiter, const struct blocking_call *call,
                       int64_t timeout);

/* Stops waiting, with no callback, and frees the timer. The call is left to its owner. */
void call_waiter_stop(struct call_waiter *waiter);
