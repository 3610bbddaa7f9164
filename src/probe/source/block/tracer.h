/* The BPF program's life in the kernel. It is there from tracer_attach to tracer_free. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "probe/source/block/record.h"

struct tracer;

struct tracer_options {
    uint64_t sample;        /* one operation in this many is taken, at random */
    bool wants_cgroup;      /* otherwise it stays zeroed in the records, which is cheaper */
    bool wants_every_layer; /* otherwise records with BLOCK_FORWARDED are not delivered */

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

typedef void tracer_visitor(const struct block_record *record, void *owner);

/*
 * Visits each operation in flight, on every layer. Those that started before the monotonic time
 * `confirm_before` are first checked against the kernel's own state, since a completion can be
 * missed; any that has ended leaves the table. `visit` may be NULL.
 */
bool tracer_list_in_flight(const struct tracer *tracer, int64_t confirm_before,
                           tracer_visitor *visit, void *owner, struct error *error);

/* NULL is allowed. */
void tracer_free(struct tracer *tracer);
