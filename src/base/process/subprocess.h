/*
 * Running another program on the loop: with no shell, in a process group of its own, under a
 * deadline and an output limit. The whole group is killed when the run is over, or when this
 * process dies, even by SIGKILL.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct subprocess;

struct subprocess_result {
    bool ok;              /* it exited with status 0, within its limits */
    struct error failure; /* otherwise why not; `code` is ENOENT if there is no such program */
    struct span output;   /* standard output, unless `on_output` consumed it */
    struct span errors;   /* the end of standard error */
};

struct subprocess_options {
    char *const *argv;   /* argv[0] is looked up in PATH */
    int64_t deadline;    /* how long it may run; 0 for ever */
    size_t output_limit; /* the most output that may be held */

    char *const *environment; /* NULL for this process's */

    struct span input; /* its standard input, which is copied */

    /* After the deadline, `on_done` waits for the killed program, which a dead drive can hold. */
    bool wait_for_exit;

    /* Optional. Gets the output held so far as it grows, and drops what it has dealt with. */
    void (*on_output)(struct buf *output, void *owner);
    /* Optional. Gets the end of standard error whenever there is more. */
    void (*on_errors)(struct span errors, void *owner);
    /* Called once, never before subprocess_start returns. The run is freed afterwards. */
    void (*on_done)(const struct subprocess_result *result, void *owner);
    void *owner;
};

/* Starts a run. A failure to start is reported through `on_done` like any other. */
struct subprocess *subprocess_start(const struct subprocess_options *options);

/* Says why a run failed, followed by the end of what it wrote to standard error. */
void subprocess_describe(const struct subprocess_result *result, struct error *error);

/* Kills a run and reads no more of it. `on_done` follows once the program has exited. */
void subprocess_kill(struct subprocess *program);

/* Kills and frees a run that is not done, with no further callback. NULL is allowed. */
void subprocess_cancel(struct subprocess *program);

/* For a process that adopts orphans: reaps those that have exited. */
void subprocess_reap_orphans(void);
