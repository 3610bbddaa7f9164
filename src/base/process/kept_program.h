/*
 * A program that is kept running for its output. Whenever it ends, that is an alert, and it is
 * started again after a growing wait. A new process starts only once the old one has exited, so a
 * dead drive that holds the program cannot make them pile up.
 */
#pragma once

#include "base/backoff.h"
#include "base/io/loop.h"
#include "base/process/status_slot.h"
#include "base/process/subprocess.h"

/* After this long without a fault, the earlier ones are forgotten. */
#define STABLE_TIME (10 * SECOND)

struct kept_program {
    /* Set by the owner, in a zeroed one. The texts are borrowed. */
    char *const *argv;
    size_t output_limit;  /* the most output that may be held */
    int64_t idle_timeout; /* how long it may go without kept_program_alive; 0 for ever */
    struct status_slot *status;
    const char *topic;        /* of the alert */
    const char *errors_topic; /* of the note with its last line on standard error */
    void (*on_start)(void *owner);
    void (*on_output)(struct buf *output, void *owner); /* as in struct subprocess_options */
    void (*on_end)(const struct subprocess_result *result, void *owner);
    void *owner;

    struct subprocess *run; /* NULL between runs */
    uv_timer_t *timer;      /* the idle timeout while it runs; otherwise its next start */
    struct backoff backoff;
    int64_t started;     /* monotonic time */
    int64_t next_logged; /* the time from which its standard error may be logged again */
    bool is_killed;      /* and its process has yet to exit */
    bool has_failed;     /* the alert is raised */
};

void kept_program_start(struct kept_program *program);

/* Tells that it has printed something of use, which starts the idle timeout again. */
void kept_program_alive(struct kept_program *program);

/* Ends the current run, with `reason` as the alert. It may be called from `on_output`. */
void kept_program_kill(struct kept_program *program, const char *reason);

/* Clears the alert if the program has run well for STABLE_TIME. */
void kept_program_clear_old_alert(struct kept_program *program);

/* Kills it for good, with no further callback. It need not have been started. */
void kept_program_stop(struct kept_program *program);
