/*
 * The supervisor forks, reaps, restarts, reloads and answers the admin socket. It never samples or
 * sends. It forks without exec, so it has no threads at that time, no transfers and no libuv loop.
 */
#pragma once

#include "agent/supervisor/child.h"
#include "agent/supervisor/instance_lock.h"
#include "agent/supervisor/loader.h"
#include "agent/supervisor/spool_watch.h"

struct supervisor {
    struct loaded_config in_force;
    struct child *children;
    struct adhoc_probe *added; /* by `probe add` */
    struct instance_lock lock;
    struct spool_watch spool_watch;
    struct status_slot *status; /* for its own alerts */
    int signals;
    bool has_orphans;   /* some were killed, and are not reaped yet */
    int64_t started;    /* wall time */
    int64_t give_up_at; /* monotonic time, once it is stopping; otherwise 0 */
};

enum supervise_result {
    SUPERVISE_STOPPED, /* by SIGTERM or SIGINT */
    SUPERVISE_BAD_SETTINGS,
    SUPERVISE_FAILED,
};

/* Reads the settings from `config_path`, which may be NULL for the default, and runs the agent. */
enum supervise_result supervise(const char *config_path, struct error *error);

/* Reads the settings again and applies them. If that fails, the old ones stay in force. */
bool supervisor_reload(struct supervisor *supervisor, struct error *error);

/* The child that has `spec`, or NULL. */
struct child *supervisor_child(const struct supervisor *supervisor, const struct child_spec *spec);

/* Adds a child, which keeps a pointer to `spec`. False if there are too many. */
bool supervisor_add_child(struct supervisor *supervisor, const struct child_spec *spec);

/* Has the collectors publish now, and the senders send. */
void supervisor_flush(const struct supervisor *supervisor);
