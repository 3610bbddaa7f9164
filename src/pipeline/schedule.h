/* When to sample, and which timestamp to use. Time is an argument, so this is pure arithmetic. */
#pragma once

#include "pipeline/collector.h"

struct schedule {
    int64_t interval;
    int64_t due;            /* monotonic time of the next sample */
    int64_t last_timestamp; /* of the previous one */
};

/* Starts a schedule, and returns the priming tick, which is due at once. */
struct tick schedule_start(struct schedule *schedule, int64_t interval, struct instant now);

/*
 * Called when `due` has come. Moves it to the next multiple of the interval in wall time, so that a
 * step of the clock costs no alignment. Adds to `*late` the samples that were late or missed.
 * False if the clock was set back a little, and this timestamp has been used already.
 */
bool schedule_next(struct schedule *schedule, struct instant now, struct tick *tick,
                   uint64_t *late);
