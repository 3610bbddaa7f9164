#include "probe/source/ceph/coverage_counter.h"

#include "base/mem.h"

#define LOW_COVERAGE 0.99

void meter_read(struct meter *meter, const json_t *total, bool first)
{
    const uint64_t now = (uint64_t)MAX(json_integer_value(total), 0);

    if (!first)
        meter->pending += now >= meter->total ? now - meter->total : now;
    meter->total = now;
}

void meter_commit(struct meter *meter)
{
    meter->expected += meter->pending;
    meter->pending = 0;
}

uint64_t meter_covered(const struct meter *meter)
{
    return MIN(meter->seen, meter->expected);
}

bool meter_is_low(const struct meter *meter)
{
    return (double)meter->seen < LOW_COVERAGE * (double)meter->expected;
}

/* Ops that ended between a reading and the dump after it are in the next reading. */
void meter_restart(struct meter *meter)
{
    meter->carried = MIN(meter->seen - meter_covered(meter), meter->seen - meter->carried);
    meter->seen = meter->carried;
    meter->expected = 0;
}
