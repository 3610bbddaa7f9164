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

/* A counter that may have only 32 bits. A zeroed one has no reading. */
struct narrow_counter {
    double reading; /* the latest */
    double wraps;   /* how often it has started again from 0 */
    struct kernel_counter total;
};

#define NARROW_COUNTER_RANGE 0x1p32

/*
 * Takes a reading. A fall is a wrap if that makes it a rise of at most `largest_rise`, and
 * otherwise a reset. It must be read at least once for each wrap.
 */
void narrow_counter_read(struct narrow_counter *counter, double reading, double largest_rise);

/* Like counter_rate, for the latest reading. */
double narrow_counter_rate(struct narrow_counter *counter, int64_t mono);
