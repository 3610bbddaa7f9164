/*
 * The directory that holds proc/, sys/ and dev/: the live "/", or a snapshot. Collectors read the
 * kernel's files only through these functions, so a snapshot is simply a copy of what they read.
 */
#pragma once

#include <sys/stat.h>

#include "base/io/file.h"

struct root {
    const char *path;
    unsigned generation;     /* changes with `path`, which makes cached lookups stale */
    bool replaying;          /* it is a snapshot, so programs and system calls do not apply */
    const char *copy_to;     /* NULL, or the directory of a snapshot being taken */
    struct error copy_error; /* the first failure to copy, if its text is not empty */
    size_t cached_count;
    char *entered; /* NULL, or the full path of the directory `entered_fd`, with a final slash */
    int entered_fd;
};

/* A file that stays open between samples. A zeroed one is closed. */
struct cached_file {
    bool open;
    int fd;
};

/* Paths below are relative to the root. */

/* The path as the rest of the system knows it. The caller frees it. */
char *root_path(const struct root *root, const char *path);

/*
 * Between these two, paths below `directory` are looked up from there. That changes no result, and
 * saves most of their cost in sysfs, where a device lies behind a link. They do not nest.
 */
void root_enter(struct root *root, const char *directory);
void root_leave(struct root *root);

/*
 * Replaces the contents of `out` with a file's. A failure sets errno, and `error` unless that is
 * NULL: wording the message costs more than looking for the file.
 */
bool root_read(struct root *root, const char *path, struct buf *out, struct error *error);

/* Like root_read, but a file in procfs, sysfs or a cgroup stays open in `cached`. */
bool root_reread(struct root *root, struct cached_file *cached, const char *path, struct buf *out,
                 struct error *error);
void root_close_cached(struct root *root, struct cached_file *cached);

/* Appends the sorted names of one DT_ type in a directory. False if it cannot be read. */
bool root_list(struct root *root, const char *path, unsigned char type, struct strlist *names);

/* The same as paths from the root. A directory that cannot be read adds none. */
void root_list_paths(struct root *root, const char *directory, unsigned char type,
                     struct strlist *paths);

/*
 * Visits the subdirectories of `path` in sorted order. `is_leaf` means that one is known to have
 * none of its own. That matters for cgroups, which cost more to list than to read.
 */
void root_walk_subdirectories(struct root *root, const char *path,
                              void (*visit)(const char *name, bool is_leaf, void *context),
                              void *context);

/* Follows links. False if the path does not exist. */
bool root_stat(struct root *root, const char *path, struct stat *status);
bool root_has_directory(struct root *root, const char *path);

/* The target of a symbolic link, which the caller frees, or NULL. */
char *root_link(struct root *root, const char *path);

/* Adds a file to the snapshot being taken, if there is one. */
void root_copy(struct root *root, const char *path, struct span contents);
