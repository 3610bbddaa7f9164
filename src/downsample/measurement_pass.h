/*
 * Bringing one measurement's m1 up to date, as steps that may run side by side.
 *
 * A walk descends from days to slices, newest first, and passes over each period whose query plan
 * is as it was. In a slice it counts each minute's values, and rolls up the minutes whose counts
 * have changed. What it saw before a step is noted only after that step has succeeded, so a point
 * that arrives meanwhile is found by the next walk, and being killed loses nothing but work.
 */
#pragma once

#include "downsample/checkpoint.h"

struct pass_step;

/* How far some walks have come. */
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
    unsigned failures;    /* in this walk */
    struct error failure; /* the first of them */

    /* The rest belongs to walk.c. */
    struct period period;
    int64_t retention;
    struct pass_step *waiting; /* newest first */
    bool abandoned;
};

/* Starts on the minutes of `period` that have ended, and that `retention` still keeps whole. */
void walk_begin(struct measurement_pass *walk, struct period period, int64_t retention);

/* The end of the period that the next step is about, or 0 if no step is ready. */
int64_t walk_urgency(const struct measurement_pass *walk);

/* Takes the next step and appends its statements. NULL if nothing was left of it to do. */
struct pass_step *walk_take(struct measurement_pass *walk, struct buf *statements);

/* Ends a step with its reply, or with NULL if it was cancelled. The last one clears `active`. */
void walk_answer(struct measurement_pass *walk, struct pass_step *step,
                 const struct influxql_reply *reply);

/* Starts no more steps. What is done stays done. */
void walk_abandon(struct measurement_pass *walk);
