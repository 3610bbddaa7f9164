/*
 * Reads a collector's input files under a timeout. A FIFO or a hung mount can block a read
 * forever, so it runs on a thread. While one read is stuck no other is started: the next sample
 * waits for the same one.
 */
#pragma once

#include "base/buf.h"
#include "base/call_waiter.h"
#include "base/error.h"

struct input_file {
    char *path;
    struct buf text;
};

/* Valid during the callback only. */
struct file_reader_result {
    const struct input_file *files; /* those that were read completely, sorted by path */
    size_t count;
    const struct error *failure; /* the first, or NULL */
};

struct file_reader {
    /* Set by the owner, in a zeroed struct. */
    const char *path;
    bool is_pattern;   /* `path` is a shell pattern for any number of regular files */
    size_t size_limit; /* for all files together */
    int64_t timeout;
    void (*on_read)(struct file_reader *reader, const struct file_reader_result *result);

    /* The rest is private to file_reader.c. */
    struct file_read_call *call;
    struct call_waiter waiter;
};

/* Reads the files once. `on_read` may be called before this returns. */
void file_reader_start(struct file_reader *reader);

/* Abandons any read in progress, with no callback, and frees what the reader holds. */
void file_reader_stop(struct file_reader *reader);
