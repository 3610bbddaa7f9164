/* What the OSD and MDS sources share: finding the daemons, and holding ops that wait for a name. */
#pragma once

#include "probe/source/ceph/daemon.h"

/* The start of each of the two sources' state. */
struct watch {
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

static inline bool watch_is_stopping(const struct watch *watch)
{
    return watch->stopped.mono != 0;
}

/* The calls of a source_type. */
bool watch_open(struct source *source, const struct daemon_kind *kind, struct error *error);
void watch_report(struct source *source, bool restart, struct coverage *coverage,
                  struct strlist *notes);
void watch_drain(struct source *source);
void watch_close(struct source *source);

/* Passes a description to the kind's `offer`: now, and again for as long as that says "later". */
void watch_offer(struct daemon *daemon, struct span description, int64_t latency);

/* Ends the probe if all is drained, or if no daemon is of the kind. For the end of each poll. */
void watch_review(struct watch *watch);

/* For attributes: `text` unless it is empty, and "client.4300", which "4300" also matches. */
enum derived watch_derive_text(struct span text, struct datum *datum);
enum derived watch_derive_client(struct span client, struct datum *datum);
