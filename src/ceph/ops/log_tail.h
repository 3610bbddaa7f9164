/* Following a log file, through rotation. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* A zeroed one is closed. */
struct log_tail {
    char *path;
    int fd;
    struct buf partial; /* a line that has not ended yet */
};

/* Starts at the file's current end. Close the tail even after a failure. */
bool log_tail_open(struct log_tail *tail, const char *path, struct error *error);

/* Calls `on_line` for each line that has been added, up to a limit for one call. */
bool log_tail_read(struct log_tail *tail, void (*on_line)(struct span line, void *owner),
                   void *owner, struct error *error);

void log_tail_close(struct log_tail *tail);
