/* Files and directories. A `path` is relative to the directory `dir`, which may be AT_FDCWD. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <sys/types.h>

#include "base/containers/strlist.h"
#include "base/error.h"

/* Appends the rest of `fd` to `out`. Sets errno on failure: EFBIG past `limit` bytes. */
bool file_read_fd(int fd, size_t limit, struct buf *out);

/* The same from the file's start, wherever `fd` is positioned. */
bool file_reread_fd(int fd, size_t limit, struct buf *out);

/* Replaces the contents of `out` with those of a file of at most `limit` bytes. */
bool file_read(int dir, const char *path, size_t limit, struct buf *out, struct error *error);

/* Writes all of `bytes`. Sets errno on failure. */
bool file_write_fd(int fd, struct span bytes);

/* Gives `path` new contents, atomically and durably, by way of `path`.new. */
bool file_replace(const char *path, struct span bytes, mode_t mode, struct error *error);

/* Creates a directory and any missing parents. */
bool file_make_directories(const char *path, mode_t mode, struct error *error);

/* Calls `visit` with each name and DT_ type in `dir`, just opened. Sets errno on failure. */
bool file_walk(int dir, void (*visit)(const char *name, unsigned char type, void *context),
               void *context);

/* Appends the sorted names in a directory: those of one DT_ `type`, or all with DT_UNKNOWN. */
bool file_list(int dir, const char *path, unsigned char type, struct strlist *names,
               struct error *error);

/* Closes `*fd` unless it is -1, and sets it to -1. For descriptors with nothing left to write. */
void file_close(int *fd);

/* In a process that was just forked: closes every descriptor above standard error. */
void file_close_inherited(void);
