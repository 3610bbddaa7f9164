/* How far the scheduler is, and its line on a terminal. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

struct progress {
    uint64_t planned; /* minutes to look at, summed over the measurements */
    uint64_t covered;
    uint64_t minutes; /* rolled up */
    uint64_t points;  /* written */
};

/* Draws the line, if standard error is a terminal. Hide it before logging. */
void progress_show(const struct progress *progress);

/* Removes the line. */
void progress_hide(void);
