#include "collectors/trace/histogram.h"

#include <math.h>

#include "base/clock.h"

enum {
    STEPS = 1 << BUCKET_STEP_BITS,
    THOUSAND = 1000,
};

void histogram_subtract(struct histogram_gain *gain, const struct time_histogram *now,
                        const struct time_histogram *before)
{
    uint64_t total = 0;

    for (unsigned i = 0; i < BUCKET_COUNT; i++) {
        gain->gained.counts[i] = now->counts[i] - before->counts[i];
        total += gain->gained.counts[i];
    }
    gain->total = total;
}

/* In nanoseconds. The harmonic mean of its limits is as near to one as to the other, in percent. */
static double middle_of(unsigned bucket)
{
    const unsigned shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    const double low = bucket - shift * STEPS;

    return ldexp(2 * low * (low + 1) / (2 * low + 1), (int)(shift + BUCKET_UNIT_BITS));
}

double histogram_percentile(const struct histogram_gain *gain, unsigned per_thousand)
{
    const uint64_t rank = (gain->total * per_thousand + THOUSAND - 1) / THOUSAND;
    uint64_t seen = 0;

    for (unsigned bucket = 0; rank > 0 && bucket < BUCKET_COUNT; bucket++) {
        seen += gain->gained.counts[bucket];
        if (seen >= rank)
            return middle_of(bucket) / MILLISECOND;
    }
    return NAN;
}
