/* A running query on the event loop. It connects an event source to the engine. */
#pragma once

#include "base/process/capability.h"
#include "pipeline/node.h"
#include "probe/result/result.h"

/*
 * What a process that runs probes keeps. The first four load the BPF program (SYS_ADMIN stands in
 * for the first two, and SYS_RESOURCE lifts RLIMIT_MEMLOCK before Linux 5.11). SYS_PTRACE shows who
 * has a stalled device open, the next two open Ceph's sockets and logs, and CHOWN lets root give a
 * daemon the file that holds its old settings.
 */
#define PROBE_CAPABILITIES                                                                      \
    (CAPABILITY(CAP_BPF) | CAPABILITY(CAP_PERFMON) | CAPABILITY(CAP_SYS_ADMIN) |                \
     CAPABILITY(CAP_SYS_RESOURCE) | CAPABILITY(CAP_SYS_PTRACE) | CAPABILITY(CAP_DAC_OVERRIDE) | \
     CAPABILITY(CAP_DAC_READ_SEARCH) | CAPABILITY(CAP_CHOWN))

struct probe;

/*
 * Called once, from the loop, when the probe has ended. `error` is NULL if MAX, FOR, UNTIL or
 * probe_stop ended it. The source is detached by then, and the result is still available. The
 * callback may free the probe.
 */
typedef void probe_callback(struct probe *probe, const struct error *error, void *owner);

enum probe_period {
    PROBE_SO_FAR,   /* all since the start or the last interval; counting goes on */
    PROBE_INTERVAL, /* the same, and a new interval begins; moving averages carry over */
};

/* The context for probes on this node. It points into `node`. */
struct probe_context probe_context_of(const struct node *node);

/* Starts a probe, with copies of `query` and `context`. NULL if it cannot start. */
struct probe *probe_start(const struct query *query, const struct probe_context *context,
                          probe_callback *on_end, void *owner, struct error *error);

/* Fills `result`, which the caller frees. */
void probe_get_result(struct probe *probe, enum probe_period period, struct result *result);

/* Ends the probe once the events until now are in, which can take seconds. It may be repeated. */
void probe_stop(struct probe *probe);

/* Detaches at once, restores changed settings, and frees, with no callback. NULL is allowed. */
void probe_free(struct probe *probe);
