/* The BPF program's life in the kernel. It is there from tracer_attach to tracer_free. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "probe/source/block/record.h"

struct tracer;

struct tracer_options {
    uint64_t sample;  /* one operation in this many is taken, at random */
    bool wants_owner; /* otherwise the records' owners stay zeroed, which is cheaper */

    /* Returns whether tracer_read is to go on. */
    bool (*on_record)(const struct block_record *record, void *owner);
    void *owner;
};

/* NULL on failure, and then the message names the privilege or the support that is missing. */
struct tracer *tracer_attach(const struct tracer_options *options, struct error *error);

/* Hands the waiting records to `on_record`. */
bool tracer_read(struct tracer *tracer, struct error *error);

/* How many operations found no room since it was attached. */
uint64_t tracer_losses(const struct tracer *tracer);

/* Counts the operations that began before a monotonic time, and have not been seen to end. */
bool tracer_count_unended(const struct tracer *tracer, int64_t before, uint64_t *count,
                          struct error *error);

/* NULL is allowed. */
void tracer_free(struct tracer *tracer);
