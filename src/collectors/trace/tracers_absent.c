/* Takes the place of latency_tracer.c and process_tracer.c in a build without libbpf. */
#include "collectors/trace/latency_tracer.h"
#include "collectors/trace/process_tracer.h"

#define ABSENT "this statspool was built without libbpf, which tracing the block layer needs"

struct latency_tracer *latency_tracer_attach(struct root *root, struct error *error)
{
    (void)root;
    error_set(error, 0, ABSENT);
    return NULL;
}

bool latency_tracer_watch(struct latency_tracer *tracer, uint32_t device, struct error *error)
{
    (void)tracer;
    (void)device;
    return fail(error, ABSENT);
}

void latency_tracer_unwatch(struct latency_tracer *tracer, uint32_t device)
{
    (void)tracer;
    (void)device;
}

bool latency_tracer_read(const struct latency_tracer *tracer, uint32_t device,
                         struct device_counts *counts, struct error *error)
{
    (void)tracer;
    (void)device;
    (void)counts;
    return fail(error, ABSENT);
}

void latency_tracer_find_oldest(const struct latency_tracer *tracer,
                                int64_t *(*earliest_of)(uint32_t device, void *owner), void *owner)
{
    (void)tracer;
    (void)earliest_of;
    (void)owner;
}

uint64_t latency_tracer_overflows(const struct latency_tracer *tracer)
{
    (void)tracer;
    return 0;
}

void latency_tracer_free(struct latency_tracer *tracer)
{
    (void)tracer;
}

struct process_tracer *process_tracer_attach(struct root *root, struct error *error)
{
    (void)root;
    error_set(error, 0, ABSENT);
    return NULL;
}

bool process_tracer_take(struct process_tracer *tracer, process_visitor *visit, void *owner,
                         struct error *error)
{
    (void)tracer;
    (void)visit;
    (void)owner;
    return fail(error, ABSENT);
}

uint64_t process_tracer_overflows(const struct process_tracer *tracer)
{
    (void)tracer;
    return 0;
}

void process_tracer_free(struct process_tracer *tracer)
{
    (void)tracer;
}
