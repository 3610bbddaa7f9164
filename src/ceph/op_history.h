/*
 * Reading a daemon's dump_historic_ops as it arrives. A dump can have hundreds of megabytes, and
 * repeats most of the one before, so only ops that are new are parsed.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/map.h"

/* An op that has ended. */
struct past_op {
    const char *description;
    int64_t started; /* wall time */
    int64_t ended;
    int64_t latency; /* until the client had its answer */
};

/* Set `on_op` and `owner` in a zeroed one. */
struct op_history {
    void (*on_op)(const struct past_op *op, void *owner);
    void *owner;

    /* Of the last whole dump. */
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
void history_begin(struct op_history *history);

/* Takes the next piece of it, and calls `on_op` for each op not met before. */
void history_feed(struct op_history *history, struct span piece);

/* Ends it. False if it was no dump, but an error message, for instance. */
bool history_end(struct op_history *history, struct error *error);

void history_free(struct op_history *history);
