/* The scheduler: it shares a number of jobs among the databases, and starts a pass at intervals. */
#pragma once

#include "downsample/measurement_pass.h"

struct scheduler_options {
    const struct strlist *databases; /* if empty, all that have both policies */
    size_t jobs;
    const char *state_directory; /* NULL to do all the work and keep no state */
    int64_t interval;            /* between passes; 0 for one pass */
    struct period period;

    /* Shows the progress. NULL erases it, so that a log message can use the line. */
    void (*show)(const struct progress *progress);
};

/*
 * Runs until its single pass is over, or until SIGTERM or SIGINT. Errors are logged. False if the
 * single pass was incomplete, or if the server cannot downsample at all.
 */
bool scheduler_run(struct influxql *client, const struct scheduler_options *options);
