/* A query that gives a fresh result each interval, whether it runs here or on other hosts. */
#pragma once

#include "probe/remote.h"

struct periodic_probe;

/* The options must outlive the probe. */
struct periodic_probe_options {
    struct probe_context context;
    struct remote_options
        hosts; /* with no names, the query runs here; the interval applies to both */

    /* Takes ownership of `result`. `end_reason` is NULL, or says why no more will come. */
    void (*on_result)(struct result *result, const char *end_reason, void *owner);
    void *owner;
};

/* NULL if the query cannot start here. */
struct periodic_probe *periodic_probe_start(const struct query *query,
                                            const struct periodic_probe_options *options,
                                            struct error *error);

/* NULL is allowed. */
void periodic_probe_free(struct periodic_probe *periodic);
