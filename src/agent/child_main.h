/* What runs in a collector's child and in an endpoint's. */
#pragma once

#include "agent/child_spec.h"
#include "base/loop.h"

/* For a role whose subject is a collector's spec. */
bool work_collect(const struct role *role, struct record *record);

/* For a role whose subject is an endpoint. */
bool work_send(const struct role *role, struct record *record);

/* Runs the loop until SIGTERM. */
void work_until_stopped(void);

/* The same, or until a callback has set `*done`, as SIGTERM does. */
void work_until(bool *done);

/* Closes a signal's handle, and leaves the signal blocked. */
void work_stop_listening(uv_signal_t *signal);
