/*
 * Settings that more than one collector or command reads, such as [ceph]. A collector names the
 * shared sections that it reads, and a reload restarts it when one of those changes.
 */
#pragma once

#include "base/process/capability.h"
#include "config/setting.h"

struct status_slot;

struct shared_section {
    /* The section's header, or NULL for that of a struct foreign_settings. */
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

/* The defaults that another program's settings give ours. The loader frees the strings. */
struct imported_defaults {
    char *server;       /* the `server` tag, or NULL */
    bool endpoint_idle; /* the endpoint is switched off, so a section for it needs no URL */
    char *url;          /* the endpoint's, or NULL if there is to be none */
    char *url_origin;   /* where that is written, for errors */
};

/* The settings of another program on the node, which are read along with ours. */
struct foreign_settings {
    const struct shared_section *section; /* what its collectors get: only secrets */
    const struct setting *agent_settings; /* further keys of [agent], in that section's struct */
    const char *endpoint;                 /* the name of the endpoint that they can add */

    /* Fills in the section and `defaults`, as far as it can even if it fails. */
    bool (*import)(void *values, const char *nodename, struct imported_defaults *defaults,
                   struct error *error);
};
