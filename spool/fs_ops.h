/*
 * Every file-system call that the spool makes. Paths are relative to its directory.
 *
 * When root uses another user's spool, each call is made as that user. What it creates then belongs
 * to the agent, and a link that the user has planted leads nowhere that the user could not go.
 */
#pragma once

#include <sys/stat.h>

#include "base/io/file.h"
#include "spool/spool.h"

#define TMP_DIRECTORY "tmp"
#define QUEUES_DIRECTORY "queues"
#define DIRECTORY_MODE 0750
#define FILE_MODE 0640

/* A path inside the spool, by value. Its parts have checked lengths, so it always fits. */
struct spool_path {
    char text[320];
};

struct spool_path fs_path(const char *format, ...) PRINTF_LIKE(1, 2);

/* Switches this thread to the spool's owner and back, around a call that has no function here. */
void fs_become_owner(const struct spool *spool);
void fs_become_self(const struct spool *spool);

/*
 * Has this thread keep in `*since` the monotonic time at which its current call began, and 0
 * between calls. From that, another process can tell that the file system hangs.
 */
void fs_track_calls(_Atomic int64_t *since);

/* Marks the start and the end of a call that has no function here. The end preserves errno. */
void fs_call_begin(void);
void fs_call_end(void);

/* A descriptor, or -1. */
int fs_open(const struct spool *spool, const char *path, int flags, struct error *error);

/* Appends a file's contents to `out`. Fails with EFBIG past `limit` bytes. */
bool fs_read(const struct spool *spool, const char *path, size_t limit, struct buf *out,
             struct error *error);

/* Creates a file in place of any of that name, and syncs it. A failure leaves nothing behind. */
bool fs_write(const struct spool *spool, const char *path, struct span bytes, struct error *error);

/* Syncs a file or a directory. */
bool fs_sync(const struct spool *spool, const char *path, struct error *error);

/* Creates a directory, durably, unless it exists. */
bool fs_make_directory(const struct spool *spool, const char *path, struct error *error);

/* Whether files can be created and removed in a directory. One that does not exist passes. */
bool fs_check_writable(const struct spool *spool, const char *path, struct error *error);

/* Blocks if the file system is frozen, and fails if it is read-only, but writes nothing. */
bool fs_probe(const struct spool *spool, struct error *error);

/* Like file_walk. A directory that does not exist is empty. */
bool fs_walk(const struct spool *spool, const char *path,
             void (*visit)(const char *name, unsigned char type, void *context), void *context,
             struct error *error);

/* The system calls of the same names. */
bool fs_link(const struct spool *spool, const char *from, const char *to, struct error *error);
bool fs_rename(const struct spool *spool, const char *from, const char *to, struct error *error);
bool fs_unlink(const struct spool *spool, const char *path, struct error *error);
bool fs_stat(const struct spool *spool, const char *path, struct stat *status, struct error *error);

/* Like fs_unlink, but a file that is already gone is no failure. */
bool fs_remove(const struct spool *spool, const char *path, struct error *error);

/* Removes a directory. One that is gone, or is not empty, is no failure. */
bool fs_remove_if_empty(const struct spool *spool, const char *path, struct error *error);
