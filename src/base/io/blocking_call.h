/*
 * A system call that may never return, such as one that waits for a failing drive.
 *
 * Nothing can interrupt such a call, so it gets a thread of its own, and the owner waits for it
 * only until a deadline. A struct blocking_call runs one at a time, so that stuck threads do not
 * pile up. A stuck thread also keeps its process from exiting: a process that must not be held up
 * so, or may have no threads, uses agent/disk_job.h.
 */
#pragma once

#include "base/io/loop.h"

struct blocking_call;

/* Gets the job, which it must free, or NULL after a timeout. */
typedef void blocking_call_callback(struct blocking_call *call, void *job);

/* A zeroed one is idle. */
struct blocking_call {
    struct call_thread *thread; /* NULL while it is idle */

    /* The rest is private to blocking_call.c. */
    blocking_call_callback *on_done;
    uv_timer_t *timer;
    int64_t deadline;
    int64_t poll_interval;
};

/* Whether an earlier job still runs. One that has ended since is out of date, and is freed. */
bool blocking_call_is_stuck(struct blocking_call *call);

/*
 * Has an idle `call` run `job` on a new thread, and takes ownership of it. The job holds all that
 * `run` touches, since it may outlive its owner. False, with errno set, if there can be no more
 * threads.
 */
bool blocking_call_start(struct blocking_call *call, void *job, void (*run)(void *job),
                         void (*free_job)(void *job));

/*
 * Waits for a started job, at most until monotonic time `deadline`. Returns it, for the caller to
 * free, and leaves `call` idle. NULL if it still runs.
 */
void *blocking_call_wait(struct blocking_call *call, int64_t deadline);

/* The same on the event loop. `on_done` is called once, and never before this returns. */
void blocking_call_await(struct blocking_call *call, int64_t timeout,
                         blocking_call_callback *on_done);

/* Leaves `call` idle, with no callback. Any job is freed now, or when it ends. */
void blocking_call_abandon(struct blocking_call *call);
