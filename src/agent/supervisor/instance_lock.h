/* The spool's lock, which keeps a second agent from running, and the admin socket. */
#pragma once

#include "agent/admin/server.h"
#include "agent/disk_job.h"
#include "base/process/status_slot.h"

#define INSTANCE_LOCK_TOPIC "lock and socket"

struct instance_lock {
    /* Set by the caller, with `spool.dir` as -1. */
    const char *spool_dir;
    const char *socket_path;
    admin_handler *handler;
    void *owner;
    struct status_slot *status; /* for transient errors */

    struct spool spool;
    struct admin *admin;   /* NULL while there is no socket */
    struct disk_job probe; /* still running if the file system hangs */
    int64_t retry_at;      /* monotonic */
};

/*
 * Takes the lock and the socket, or takes them again if the directory was replaced. False if the
 * agent must not run. A full, read-only or stalled disk only raises an alert, and a later call
 * tries again.
 */
bool instance_lock_acquire(struct instance_lock *lock, struct error *error);

/* Releases both. On a stalled disk the socket's file stays, and the next agent removes it. */
void instance_lock_release(struct instance_lock *lock);
