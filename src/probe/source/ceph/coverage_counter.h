/* A daemon's own count of something, beside how much of it the probe saw. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed one is empty. */
struct coverage_counter {
    uint64_t total;   /* the daemon's counter at the last reading */
    uint64_t pending; /* counted by the daemon, but not looked for yet */
    uint64_t expected;
    uint64_t seen;
    uint64_t carried; /* the part of `seen` that came from the previous interval */
};

/* Takes a reading of the daemon's counter. The `first` only sets the baseline. */
void coverage_counter_read(struct coverage_counter *counter, const json_t *total, bool first);

/* Moves `pending` to `expected`. Call it after the dump that should have shown those ops. */
void coverage_counter_commit(struct coverage_counter *counter);

/* How many of the expected were seen. */
uint64_t coverage_counter_covered(const struct coverage_counter *counter);

/* Whether so many were missed that the operator should be told why. */
bool coverage_counter_is_low(const struct coverage_counter *counter);

/* Begins a new interval. */
void coverage_counter_restart(struct coverage_counter *counter);
