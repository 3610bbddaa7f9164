/* The ops that one daemon has had in flight for too long, from its dump_ops_in_flight. */
#pragma once

#include "ceph/ops/op_history.h"

struct daemon;

/* A zeroed one is empty. */
struct in_flight {
    struct stuck_op *ops;
    size_t count;
    size_t capacity;
    uint64_t unlisted; /* those past the limit */
    int64_t oldest_unlisted;
};

/* Keeps an op of the dump if it is stuck. It is an `on_op` whose owner is a struct in_flight. */
void in_flight_add(const struct dumped_op *op, void *owner);

/* Passes a daemon's stuck ops to the probe. For a source's `report`. */
void in_flight_report(struct daemon *daemon);

/* Frees the ops and leaves the list empty. */
void in_flight_free(struct in_flight *list);
