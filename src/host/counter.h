/* Turns readings of a kernel counter into rates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The previous reading. A zeroed one has none. */
struct kernel_counter {
    bool known;
    double value;
    int64_t mono;
};

/*
 * Stores a reading taken at monotonic time `mono`, and returns the increase per second since the
 * previous one. The result is NAN if either reading is missing or NAN, if the counter has fallen,
 * which means that it was reset, or if time has not advanced.
 */
double counter_rate(struct kernel_counter *counter, double value, int64_t mono);

/* The same for a counter of microseconds, as a percentage of the elapsed time. */
double counter_percent(struct kernel_counter *counter, double microseconds, int64_t mono);
