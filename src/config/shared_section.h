/*
 * Settings that more than one collector or command reads, such as [ceph]. A collector names the
 * shared sections that it reads, and a reload restarts it when one of those changes.
 */
#pragma once

#include "base/process/capability.h"
#include "config/setting.h"

struct status_slot;

struct shared_section {
    /* The section's header, or NULL if its values come from a file other than statspool.conf. */
    const char *name;
    const struct setting *settings;
    size_t size; /* of the struct that `settings` describes */

    /*
     * Optional. Undoes what an ended process left changed, and keeps an alert in `status` until
     * that is done. The janitor calls it every few seconds, so it must not wait.
     */
    void (*recover)(const void *values, struct status_slot *status);
    uint64_t capabilities; /* that `recover` needs */

    /* Optional. What is left for `recover` to undo, in words that the caller frees, or NULL. */
    char *(*describe_unrecovered)(const void *values);

    /* Optional. An environment variable that one of its secrets may come from. */
    const char *secret_variable;
};
