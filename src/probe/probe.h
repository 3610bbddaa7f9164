/* A query at work on the loop: its source, its plugins and its counts. */
#pragma once

#include "pipeline/node.h"
#include "probe/result/result.h"

struct probe;

/*
 * Called once, from the loop, when the probe has ended: by MAX, FOR, UNTIL or probe_stop with
 * NULL, or else with why it failed. The source is detached by then, and the result can still be
 * taken. The callback may free the probe.
 */
typedef void probe_callback(struct probe *probe, const struct error *error, void *owner);

enum probe_take {
    PROBE_SO_FAR,   /* all since the start or the last interval; counting goes on */
    PROBE_INTERVAL, /* the same, and a new interval begins; moving averages carry over */
};

/* The context for probes on this node. It points into `node`. */
struct probe_context probe_context_of(const struct node *node);

/* Starts a probe, with copies of `query` and `context`. NULL if it cannot start. */
struct probe *probe_start(const struct query *query, const struct probe_context *context,
                          probe_callback *on_end, void *owner, struct error *error);

/* Fills `result`, which the caller frees. */
void probe_take(struct probe *probe, enum probe_take take, struct result *result);

/* Ends the probe once the events until now are in, which can take seconds. It may be repeated. */
void probe_stop(struct probe *probe);

/* Detaches at once, puts back what was changed, and frees, with no callback. NULL is allowed. */
void probe_free(struct probe *probe);
