/*
 * The supervisor forks, reaps, restarts, reloads and answers the admin socket. It never samples or
 * sends. It forks without exec, so it has no threads, no transfers and no libuv loop.
 */
#pragma once

#include "agent/child.h"
#include "agent/instance_lock.h"

struct supervisor {
    struct config *config;
    struct roles roles;
    struct child *children;
    struct added_probe *added;
    struct seat seat;
    struct record *record; /* its own troubles */
    int signals;
    int64_t started;    /* wall time */
    int64_t give_up_at; /* monotonic time, once it is stopping; otherwise 0 */
};

/* Runs the agent until SIGTERM or SIGINT. `*config` is replaced at each reload. */
bool supervise(struct config **config, struct error *error);

/* The child that has `role`, or NULL. */
struct child *supervisor_child(const struct supervisor *supervisor, const struct role *role);

/* Has a child started for `role`, which must outlive its tie to it. False if there are too many. */
bool supervisor_add_child(struct supervisor *supervisor, const struct role *role);

/* Has the collectors publish now, and the senders send. */
void supervisor_hurry(const struct supervisor *supervisor);
