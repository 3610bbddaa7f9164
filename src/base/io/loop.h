/*
 * The process's one libuv loop. Handles made here live on the heap and free themselves once
 * closed, so that their owner can be freed at any moment.
 */
#pragma once

#include <stdbool.h>
#include <uv.h>

#include "base/clock.h"

/* The loop, made on first use. The supervisor never uses it, so each child makes its own. */
uv_loop_t *loop_get(void);

/* Runs until a callback has set `*done`. Not for use inside a callback. */
void loop_run_until(const bool *done);

/* Lets closing handles finish, and frees the loop. */
void loop_finish(void);

/* Ends the process if `result`, of a libuv call that has no reason to fail, is an error. */
void loop_check(int result);

/* A stopped timer whose `data` is `owner`. */
uv_timer_t *loop_timer(void *owner);

/* Has `timer` call `callback` once, `wait` from now, in place of what it was waiting for. */
void loop_after(uv_timer_t *timer, int64_t wait, uv_timer_cb callback);

/* The same on the loop's next turn. Not from that timer's own callback. */
void loop_soon(uv_timer_t *timer, uv_timer_cb callback);

/* Closes a read-only descriptor in the background, or at once if many are being closed. */
void loop_close_file(int fd);

/* Watches `fd` for UV_READABLE or UV_WRITABLE `events`. Close the handle before the descriptor. */
uv_poll_t *loop_watch(int fd, int events, uv_poll_cb callback, void *owner);

/* Calls `callback` on the loop at each `signal`, which it unblocks. It keeps no loop running. */
uv_signal_t *loop_signal(int signal, uv_signal_cb callback, void *owner);

/* SIGHUP is a way to be stopped only for what runs on a terminal or over ssh. */
enum stop_kinds {
    STOP_AT_INT_OR_TERM,
    STOP_AT_HANGUP_TOO,
};

struct stop_signals {
    uv_signal_t *interrupt;
    uv_signal_t *terminate;
    uv_signal_t *hangup; /* may be NULL */
};

/* Does loop_signal for each signal that asks a command to stop, until they are released. */
struct stop_signals loop_catch_stop(enum stop_kinds kinds, uv_signal_cb callback, void *owner);
void loop_release_stop(const struct stop_signals *signals);

/* A callback for a signal whose `owner` is a bool: it sets that. */
void loop_set_flag(uv_signal_t *handle, int signal);

/* Stops, closes and frees a handle that came from malloc. NULL is allowed. */
void loop_close(void *handle);
