/* Takes the place of tracer.c in a build without libbpf. */
#include "probe/source/block/tracer.h"

#define ABSENT "this statspool was built without libbpf, which probes of the block layer need"

struct tracer *tracer_attach(const struct tracer_options *options, struct error *error)
{
    (void)options;
    error_set(error, 0, ABSENT);
    return NULL;
}

bool tracer_read(struct tracer *tracer, struct error *error)
{
    (void)tracer;
    return fail(error, ABSENT);
}

uint64_t tracer_losses(const struct tracer *tracer)
{
    (void)tracer;
    return 0;
}

bool tracer_list_in_flight(const struct tracer *tracer, int64_t confirm_before,
                           tracer_visitor *visit, void *owner, struct error *error)
{
    (void)tracer;
    (void)confirm_before;
    (void)visit;
    (void)owner;
    return fail(error, ABSENT);
}

void tracer_free(struct tracer *tracer)
{
    (void)tracer;
}
