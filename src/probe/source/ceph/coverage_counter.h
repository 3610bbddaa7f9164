/* A daemon's own count of something, beside how much of it the probe saw. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed one is empty. */
struct meter {
    uint64_t total;   /* the daemon's counter at the last reading */
    uint64_t pending; /* counted by the daemon, but not looked for yet */
    uint64_t expected;
    uint64_t seen;
    uint64_t carried; /* the part of `seen` that came from the previous interval */
};

/* Takes a reading of the daemon's counter. The `first` only sets the baseline. */
void meter_read(struct meter *meter, const json_t *total, bool first);

/* Expects what has been read. Call it once the probe has had its chance to see that. */
void meter_commit(struct meter *meter);

/* How many of the expected were seen. */
uint64_t meter_covered(const struct meter *meter);

/* Whether so many were missed that the operator should be told why. */
bool meter_is_low(const struct meter *meter);

/* Begins a new interval. */
void meter_restart(struct meter *meter);
