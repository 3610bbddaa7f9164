/*
 * The folder that holds proc/, sys/ and dev/: the live "/", or a snapshot. Collectors see the
 * kernel through this alone, so a snapshot is simply a copy of whatever they looked at.
 */
#pragma once

#include <sys/stat.h>

#include "base/file.h"

struct root {
    const char *path;
    unsigned generation;     /* changes with `path`: whatever was looked up before is then stale */
    bool replaying;          /* it is a snapshot, so this machine's programs say nothing about it */
    const char *copy_to;     /* NULL, or the folder of a snapshot being taken */
    struct error copy_error; /* the first failure to copy, if its text is not empty */
    size_t cached_count;
};

/* A file that is read again and again. A zeroed one is closed. */
struct cached_file {
    bool open;
    int fd;
};

/* Paths below are relative to the root. */

/* Replaces the contents of `out` with a file's. */
bool root_read(struct root *root, const char *path, struct buf *out, struct error *error);

/* Like root_read, but a file of the kernel's stays open in `kept` for the next time. */
bool root_reread(struct root *root, struct cached_file *kept, const char *path, struct buf *out,
                 struct error *error);
void root_close_cached(struct root *root, struct cached_file *kept);

/* Appends the sorted names of one DT_ type in a folder. False if it cannot be read. */
bool root_list(struct root *root, const char *path, unsigned char type, struct strlist *names);

/* Follows links. False if there is no such thing. */
bool root_stat(struct root *root, const char *path, struct stat *status);
bool root_has_directory(struct root *root, const char *path);

/* The target of a symbolic link, which the caller frees, or NULL. */
char *root_link(struct root *root, const char *path);

/* Adds a file to the snapshot being taken, if there is one. */
void root_copy(struct root *root, const char *path, struct span contents);
