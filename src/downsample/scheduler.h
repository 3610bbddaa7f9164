/* The scheduler: it shares a number of jobs among the databases, and starts a pass at intervals. */
#pragma once

#include "downsample/measurement_pass.h"

struct scheduler_options {
    const struct strlist *databases; /* if empty, all that have both policies */
    size_t jobs;
    const char *state_directory; /* NULL to do all the work, and note none of it */
    int64_t interval;            /* between passes; 0 for one pass */
    struct period period;

    /* Shows how far it is. NULL removes what was shown, so that the log can have the line. */
    void (*show)(const struct progress *progress);
};

/*
 * Runs until its one pass is over, or until SIGTERM or SIGINT. It logs its own troubles. False if
 * the one pass left something undone, or if the server cannot downsample at all.
 */
bool scheduler_run(struct influxql *client, const struct scheduler_options *options);
