/*
 * The file `kernellog` in the spool, from which the collector's next run continues. A new text is
 * saved only once the points before it are on disk, and by a thread, since that disk may hang.
 */
#pragma once

#include "base/buf.h"
#include "base/io/blocking_call.h"
#include "base/process/status_slot.h"
#include "pipeline/sink/sink.h"

/* The owner sets the first three of a zeroed one. */
struct log_cursor {
    const char *spool_dir;
    struct sink *sink;
    struct status_slot *status;

    /* A text moves through these three. Each is empty or newer than the next. */
    struct buf wanted;
    struct buf committing;
    struct buf committed;
    bool is_answered; /* the sink has answered the last commit */
    struct blocking_call save;
};

/* Appends the saved text. False if there is none; damage is also logged. */
bool log_cursor_load(const struct log_cursor *cursor, struct buf *text);

/* Sets the text that describes all that the sink has been given. It must not be empty. */
void log_cursor_set(struct log_cursor *cursor, struct span text);

/* Moves the newest text towards the disk, or tries again. To be called at each sample. */
void log_cursor_advance(struct log_cursor *cursor);

/* Runs the loop until the newest text is saved or cannot be, and frees the cursor. */
void log_cursor_finish(struct log_cursor *cursor);
