/*
 * Changing one daemon's settings for as long as a probe needs them. Each change is recorded first
 * (override_file.h). Undoing it is the job of another process (restorer.h).
 */
#pragma once

#include "base/io/loop.h"
#include "ceph/admin_socket.h"
#include "ceph/overrides/override_file.h"

/* Set the first three members in a zeroed one. */
struct config_override {
    const char *socket; /* borrowed */
    /* Ends config_override_apply: with NULL, or with the setting that failed and why. */
    void (*on_done)(const struct error *error, void *owner);
    void *owner;

    struct override_file held[TUNABLE_COUNT];
    unsigned pending;            /* the TUNABLE_BITs still to be applied */
    enum tunable current;        /* the one being applied */
    struct override_file locked; /* its file */
    int64_t lock_deadline;       /* monotonic time */
    struct asok_call *call;
    uv_timer_t *timer;
};

/* Gives the settings in `tunables` their wanted values. Call it again if the daemon restarts. */
void config_override_apply(struct config_override *override, unsigned tunables);

/* Abandons config_override_apply without its callback. What it has changed stays held. */
void config_override_cancel(struct config_override *override);

/* Cancels, and releases the changes so that they can be restored. */
void config_override_release(struct config_override *override);
