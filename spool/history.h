/*
 * History: one more link to each batch of points, which keeps it on disk for a while after it was
 * delivered. A file's name there also has the range of its timestamps, so that a reader opens only
 * the files that it needs. History is not synced, and its removal is no loss.
 */
#pragma once

#include "spool/batch.h"
#include "spool/fs_ops.h"

#define HISTORY_DIRECTORY "history"

struct history_file {
    struct batch batch;
    int64_t newest; /* when its newest part was published */
    struct time_range range;
};

struct history_list {
    struct history_file *items;
    size_t count;
    size_t capacity;
};

struct spool_path history_path(const struct history_file *file);

/* Adds the batch at `path`. If `range` is NULL, the file is read to find it. */
bool history_add(const struct spool *spool, const char *path, const struct batch *batch,
                 const struct time_range *range, struct error *error);

/* Puts the joined batch at `path` in place of its `parts`, if history has any of those. */
bool history_replace(const struct spool *spool, const char *path, const struct batch *joined,
                     const struct batch_list *parts, struct error *error);

/* Replaces `list` with all files, in the order in which they expire. */
bool history_list(const struct spool *spool, struct history_list *list, struct error *error);
void history_list_free(struct history_list *list);

/* Removes the oldest files until `bytes` and `inodes` are freed. False if it freed nothing. */
bool history_make_room(const struct spool *spool, uint64_t bytes, uint64_t inodes);
