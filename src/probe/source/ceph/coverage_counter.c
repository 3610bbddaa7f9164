#include "probe/source/ceph/coverage_counter.h"

#include "base/mem.h"

#define LOW_COVERAGE 0.99

void coverage_counter_read(struct coverage_counter *counter, const json_t *total, bool first)
{
    const uint64_t now = (uint64_t)MAX(json_integer_value(total), 0);

    if (!first)
        counter->pending += now >= counter->total ? now - counter->total : now;
    counter->total = now;
}

void coverage_counter_commit(struct coverage_counter *counter)
{
    counter->expected += counter->pending;
    counter->pending = 0;
}

uint64_t coverage_counter_covered(const struct coverage_counter *counter)
{
    return MIN(counter->seen, counter->expected);
}

bool coverage_counter_is_low(const struct coverage_counter *counter)
{
    return (double)counter->seen < LOW_COVERAGE * (double)counter->expected;
}

/* Ops that ended between a reading and the dump after it are in the next reading. */
void coverage_counter_restart(struct coverage_counter *counter)
{
    counter->carried =
        MIN(counter->seen - coverage_counter_covered(counter), counter->seen - counter->carried);
    counter->seen = counter->carried;
    counter->expected = 0;
}
