/* A query that gives a fresh result each interval, whether it runs here or on other hosts. */
#pragma once

#include "probe/remote.h"

struct periodic_probe;

/* It outlives what is started with it. */
struct periodic_probe_options {
    struct probe_context context;
    struct remote_options hosts; /* with no names, the query runs here; the interval holds anyway */

    /* Takes `result` over. `ending` is NULL, or says why no more will come. */
    void (*on_result)(struct result *result, const char *ending, void *owner);
    void *owner;
};

/* NULL if the query cannot start here. */
struct periodic_probe *periodic_probe_start(const struct query *query,
                                            const struct periodic_probe_options *options,
                                            struct error *error);

/* NULL is allowed. */
void periodic_probe_free(struct periodic_probe *live);
