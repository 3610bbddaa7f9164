/* One child of the supervisor, through its restarts. Times are monotonic. */
#pragma once

#include <sys/types.h>

#include "agent/supervisor/child_spec.h"
#include "base/backoff.h"

/* The topic of the alert that a child has died or hung. */
#define CHILD_EXIT_TOPIC "process"

struct child {
    struct child *next;
    char *name; /* owned here: the one in its slot can be overwritten by any child */
    const struct child_spec *spec; /* NULL once it is no longer wanted */
    enum stop_order stop_order;
    bool stays_local; /* as in the spec that it was started with */
    struct status_slot *status;
    pid_t pid; /* 0 while it does not run */
    int64_t started;
    int64_t heartbeat; /* the last plausible one in its slot */
    struct backoff backoff;
    int64_t kill_at; /* if it has been told to stop; otherwise 0 */
    bool killed;
};

/* How often a child shows that its loop turns, and the supervisor looks. */
int64_t child_heartbeat_interval(int64_t hang_timeout);

/* Does what is due: starts it, or kills it if it hangs. Returns when to call this again. */
int64_t child_check(struct child *child, int64_t now);

/* Sends a signal if it runs. */
void child_signal(const struct child *child, int signal);

/* Asks it to stop, and sets a deadline. If it still has a spec, it is then started again. */
void child_stop(struct child *child, int64_t now);

/* Records that it has exited, with the status from waitpid. */
void child_ended(struct child *child, int wait_status, int64_t now);
