/*
 * Brings one measurement's m1 up to date, in steps that may run in parallel.
 *
 * A pass descends from days to slices, newest first, and skips each period whose query plan has not
 * changed. In a slice it counts each minute's values, and rolls up the minutes whose counts have
 * changed. What it saw before a step is saved only after that step has succeeded. So the next pass
 * finds a point that arrives meanwhile, and a kill only repeats work.
 */
#pragma once

#include "downsample/checkpoint.h"

struct pass_step;

/* The combined progress of several passes. */
struct progress {
    uint64_t planned; /* minutes to look at, summed over the measurements */
    uint64_t covered;
    uint64_t minutes; /* rolled up */
    uint64_t points;  /* written */
};

struct measurement_pass {
    /* Set by the caller. */
    char *measurement;
    struct checkpoint checkpoint;
    struct progress *progress;

    bool active;
    unsigned failures;    /* in this pass */
    struct error failure; /* the first of them */

    /* The rest is private to measurement_pass.c. */
    struct period period;
    int64_t retention;
    struct pass_step *waiting; /* newest first */
    bool abandoned;
};

/* Starts a pass over the minutes of `period` that have ended and are still within `retention`. */
void pass_begin(struct measurement_pass *pass, struct period period, int64_t retention);

/* The end of the period that the next step is about, or 0 if no step is ready. */
int64_t pass_priority(const struct measurement_pass *pass);

/* Removes the next step from the queue and appends its statements. NULL if it needed none. */
struct pass_step *pass_next_step(struct measurement_pass *pass, struct buf *statements);

/* Ends a step with its reply, or with NULL if it was cancelled. The last one clears `active`. */
void pass_handle_reply(struct measurement_pass *pass, struct pass_step *step,
                       const struct influxql_reply *reply);

/* Starts no more steps. What is done stays done. */
void pass_abandon(struct measurement_pass *pass);
