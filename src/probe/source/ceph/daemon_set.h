/* What the OSD and MDS sources share: finding the daemons, and holding ops that wait for a name. */
#pragma once

#include "probe/source/ceph/daemon.h"

/* The start of each of the two sources' state. */
struct daemon_set {
    struct source *source;
    const struct daemon_kind *kind;
    struct daemon **daemons;
    size_t count;
    size_t capacity;
    uv_timer_t *scan_timer;
    struct instant stopped; /* zeroed until then */

    struct held_op *held;
    size_t held_count;
    size_t held_capacity;
    size_t held_bytes;
    uv_timer_t *retry_timer;
};

static inline bool daemon_set_is_stopping(const struct daemon_set *set)
{
    return set->stopped.mono != 0;
}

/* The calls of a source_type. */
bool daemon_set_open(struct source *source, const struct daemon_kind *kind, struct error *error);
void daemon_set_report(struct source *source, bool restart, struct coverage *coverage,
                       struct strlist *notes);
void daemon_set_drain(struct source *source);
void daemon_set_close(struct source *source);

/* Passes a description to the kind's `offer`: now, and again for as long as that says "later". */
void daemon_set_offer(struct daemon *daemon, struct span description, int64_t latency);

/* Ends the probe if all is drained, or if no daemon is of the kind. For the end of each poll. */
void daemon_set_review(struct daemon_set *set);

/* For attributes: `text` unless it is empty, and "client.4300", which "4300" also matches. */
enum lookup daemon_set_derive_text(struct span text, struct datum *datum);
enum lookup daemon_set_derive_client(struct span client, struct datum *datum);
