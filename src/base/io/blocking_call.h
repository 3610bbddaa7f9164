/*
 * A system call that may never return, such as one that waits for a failing drive.
 *
 * Nothing can interrupt such a call, so it gets a thread of its own, and the owner waits for it
 * only until a deadline. An owner keeps a call that has not returned, and starts no second one on
 * the same device, so that stuck threads do not pile up.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The first member of a struct from malloc, which holds all that `run` reads and writes. */
struct blocking_call {
    void (*run)(struct blocking_call *call);
    void (*release)(struct blocking_call *call); /* optional: frees what the struct points to */

    /* The rest belongs to blocking_call.c. */
    bool running;
    bool abandoned;
};

/* Calls `run` on a new thread. False, with errno set, if there can be no more threads. */
bool blocking_call_start(struct blocking_call *call);

/* Waits for `run` to return, at most until monotonic time `deadline`. Returns whether it has. */
bool blocking_call_wait(const struct blocking_call *call, int64_t deadline);

/* Frees the call, now or when `run` returns. NULL is allowed. */
void blocking_call_free(struct blocking_call *call);
