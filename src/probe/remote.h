/*
 * A query running on other hosts. Each runs `statspool probe feed` under ssh, which prints a line
 * of JSON each interval: {"result": the mergeable form, "final": whether the probe has ended}.
 */
#pragma once

#include "probe/probe.h"

enum {
    HOST_LIMIT = 256,
};

struct remote;

/* What it points to must outlive the query. */
struct remote_options {
    const struct strlist *names;
    const char *command; /* what starts statspool there, for the remote shell */
    int64_t interval;
    bool tune_history; /* passes --tune-history on */

    /* Under PROBE_INTERVAL, a host that has failed is tried again. */
    enum probe_period period;

    /* Optional. Called when every host has ended or failed. It must not free them. */
    void (*on_end)(void *owner);
    void *owner;
};

/* Refuses too many names, one that is there twice, and one that ssh could misread. */
bool remote_check_names(const struct strlist *names, struct error *error);

/* Starts the query, of which it keeps a copy. */
struct remote *remote_start(const struct query *query, const struct remote_options *options);

/*
 * Fills `result` with the sum of each host's latest. A host that has none lowers the coverage and
 * gets a note. Returns how many have one.
 */
size_t remote_get_result(const struct remote *remote, struct result *result);

/* Whether every host's probe has run to its end. */
bool remote_finished(const struct remote *remote);

/* A new array with {"host", "answered", "error"} for each. */
json_t *remote_to_json(const struct remote *remote);

/* Disconnects, which ends each remote probe at its next line. NULL is allowed. */
void remote_free(struct remote *remote);
