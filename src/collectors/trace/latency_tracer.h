/* The life in the kernel of latency.bpf.c. A device is a number as in struct timed_operation. */
#pragma once

#include "collectors/trace/tables.h"
#include "host/root.h"

struct latency_tracer;

/* NULL on failure, and then the message names the privilege or the support that is missing. */
struct latency_tracer *latency_tracer_attach(struct root *root, struct error *error);

/* Starts a device's counts from zero. It fails beyond LATENCY_DEVICE_LIMIT. */
bool latency_tracer_watch(struct latency_tracer *tracer, uint32_t device, struct error *error);

/* Frees a device's counts, if it has any. */
void latency_tracer_unwatch(struct latency_tracer *tracer, uint32_t device);

bool latency_tracer_read(const struct latency_tracer *tracer, uint32_t device,
                         struct device_counts *counts, struct error *error);

/*
 * Finds each device's oldest operation in flight. `earliest_of` returns where a device's earliest
 * start is kept, which is then lowered; or NULL for a device that is not wanted.
 */
void latency_tracer_find_oldest(const struct latency_tracer *tracer,
                                int64_t *(*earliest_of)(uint32_t device, void *owner), void *owner);

/* How many operations found no place among those in flight, since it was attached. */
uint64_t latency_tracer_overflows(const struct latency_tracer *tracer);

/* NULL is allowed. */
void latency_tracer_free(struct latency_tracer *tracer);
