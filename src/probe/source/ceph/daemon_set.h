/* What the OSD and MDS sources share: finding the daemons, and opening and ending the probe. */
#pragma once

#include "ceph/overrides/restorer.h"
#include "probe/source/ceph/daemon.h"
#include "probe/source/ceph/op_queue.h"

/* The first member of each of the two sources' state. */
struct daemon_set {
    struct source *source;
    const struct daemon_kind *kind;

    /* What the query needs. */
    bool wants_ops;
    bool wants_results;
    bool wants_log_lines; /* for the kind's `on_log_line` */

    struct daemon **daemons;
    size_t count;
    size_t capacity;
    uv_timer_t *scan_timer;
    struct instant stopped; /* zeroed until then */
    struct op_queue queue;
    struct restorer restorer;
};

static inline bool daemon_set_is_stopping(const struct daemon_set *set)
{
    return set->stopped.mono != 0;
}

/* The functions of a source_type. */
bool daemon_set_open(struct source *source, const struct daemon_kind *kind, struct error *error);
void daemon_set_report(struct source *source, bool restart, struct coverage *coverage,
                       struct strlist *notes);
void daemon_set_drain(struct source *source);
void daemon_set_close(struct source *source);

/* Ends the probe if everything is drained, or if no daemon is of the kind. Call it after a poll. */
void daemon_set_check_done(struct daemon_set *set);
