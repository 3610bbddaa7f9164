/* Following a log file, through rotation. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* A zeroed one is closed. */
struct tail {
    char *path;
    int fd;
    struct buf held; /* a line that has not ended yet */
};

/* Starts at the file's present end. Close the tail in any case. */
bool tail_open(struct tail *tail, const char *path, struct error *error);

/* Calls `on_line` for each line that has been added, up to a limit for one call. */
bool tail_read(struct tail *tail, void (*on_line)(struct span line, void *owner), void *owner,
               struct error *error);

void tail_close(struct tail *tail);
