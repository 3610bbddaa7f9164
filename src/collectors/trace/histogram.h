/* Reading the kernel's histograms of times. */
#pragma once

#include <stdint.h>

#include "collectors/trace/tables.h"

/* What a histogram has gained between two readings. */
struct histogram_gain {
    struct time_histogram gained;
    uint64_t total;
};

void histogram_subtract(struct histogram_gain *gain, const struct time_histogram *now,
                        const struct time_histogram *before);

/*
 * The least time, in milliseconds, that this many of each thousand operations did not exceed. NAN
 * if there were none.
 */
double histogram_percentile(const struct histogram_gain *gain, unsigned per_thousand);
