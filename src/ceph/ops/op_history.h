/*
 * A streaming parser for a daemon's dump_historic_ops and dump_ops_in_flight. A dump can have
 * hundreds of megabytes and repeats most of the previous one. So the parser only tracks brackets
 * and strings to find each op's text, and hands to jansson the ops that it has not seen before.
 */
#pragma once

#include "base/buf.h"
#include "base/containers/map.h"
#include "base/error.h"

/* An op in a dump. For one in flight, `ended` is the time of the dump and `latency` its age. */
struct dumped_op {
    const char *description;
    const char *address; /* of its client; "" from an MDS */
    const char *state;   /* such as "queued for pg"; may be "" */
    int64_t started;     /* wall time */
    int64_t ended;
    int64_t latency;    /* until the client had its answer */
    bool replied_early; /* the client had it before the op ended */
};

/* Set `on_op` and `owner` in a zeroed one. */
struct op_history {
    void (*on_op)(const struct dumped_op *op, void *owner);
    void *owner;

    /* Of the last complete dump. */
    uint64_t size; /* the most ops that the daemon keeps */
    bool full;     /* it had that many, so others were dropped */

    struct map known[2]; /* the ops of this dump and of the one before */
    struct buf op;       /* the text of the op being read */
    struct buf frame;    /* the text around the ops */
    size_t depth;
    size_t count;
    bool in_string;
    bool escaped;
};

/* Begins a dump, whether or not the last one was ended. */
void op_history_begin(struct op_history *history);

/* Parses the next piece, and calls `on_op` for each op not seen before. */
void op_history_feed(struct op_history *history, struct span piece);

/* Ends it. False if the reply was not a dump but, for instance, an error message. */
bool op_history_end(struct op_history *history, struct error *error);

void op_history_free(struct op_history *history);
