/* Exponential backoff between attempts. A zeroed one allows an attempt at once. */
#pragma once

#include "base/clock.h"

#define BACKOFF_FIRST (250 * MILLISECOND)
#define BACKOFF_MAX (30 * SECOND)

struct backoff {
    unsigned failures; /* in a row */
    int64_t until;     /* monotonic time of the next attempt */
};

/*
 * Records a failure at monotonic time `now`. The wait doubles each time, and is at least `min`.
 * A random part of it is taken off, so that a fleet does not return to a database all at once.
 */
void backoff_fail(struct backoff *backoff, int64_t now, int64_t min);

/* The same, with the caller's random number, for code that must be repeatable. */
void backoff_fail_with(struct backoff *backoff, int64_t now, int64_t min, uint64_t random);
