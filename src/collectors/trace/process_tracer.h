/* The life in the kernel of process.bpf.c. */
#pragma once

#include "collectors/trace/tables.h"
#include "host/root.h"

struct process_tracer;

/* NULL on failure, and then the message names the privilege or the support that is missing. */
struct process_tracer *process_tracer_attach(struct root *root, struct error *error);

typedef void process_visitor(const struct process_key *key, const struct process_counts *counts,
                             void *owner);

/* Visits what has been counted since the last call, and empties the kernel's table. */
bool process_tracer_take(struct process_tracer *tracer, process_visitor *visit, void *owner,
                         struct error *error);

/* How many operations found the table full, since it was attached. */
uint64_t process_tracer_overflows(const struct process_tracer *tracer);

/* NULL is allowed. */
void process_tracer_free(struct process_tracer *tracer);
