/*
 * All that the spool keeps apart from its queues: history, the archive and its inbox. This decides
 * what goes first when space is short. Sizes come from the names, so no file is looked at.
 */
#pragma once

#include "spool/archive.h"

/* An amount of both things that a file system can run out of. */
struct disk_space {
    uint64_t bytes;
    uint64_t inodes;
};

/* A batch with its links, or a file of the archive. */
struct kept_file {
    const struct history_file *batch; /* one of these two is NULL */
    const struct archive_file *segment;
    bool in_history;
    bool in_archive; /* for a batch: in the inbox */
    bool is_queued;  /* set by the caller: a queue holds it too, so it takes no space of its own */
    bool is_recent;  /* see kept_mark_recent */
    enum batch_origin origin;
    int64_t time; /* for the order of removal */
    uint64_t size;
};

struct kept {
    const struct spool *spool;
    struct kept_file *files; /* oldest first */
    size_t count;
    struct history_list history;
    struct history_list inbox;
    struct archive_list archive;

    /* These follow each removal. A batch counts with history for as long as it is there. */
    uint64_t history_size;
    uint64_t archive_size;
    struct disk_space freed;

    bool ok; /* after a failure nothing more is removed */
    struct error *error;
};

/* Lists the files, and rounds their sizes up to blocks. Always call kept_free. */
void kept_list(struct kept *kept, const struct spool *spool, uint64_t block_size,
               struct error *error);
void kept_free(struct kept *kept);

/* Each removes one of a file's links, if it has that. */
void kept_remove_from_history(struct kept *kept, struct kept_file *file);
void kept_remove_from_archive(struct kept *kept, struct kept_file *file);

/* Marks `size` bytes of the newest batches, and as much of the newest seconds; the node's first. */
void kept_mark_recent(struct kept *kept, uint64_t size);

enum sparing {
    SPARE_NOTHING,
    SPARE_RECENT,
};

/* Each removes the least valuable files until its goal is reached, or none is left. */
void kept_limit_history(struct kept *kept, uint64_t size);
void kept_limit_archive(struct kept *kept, uint64_t size, enum sparing sparing);
void kept_free_space(struct kept *kept, struct disk_space freed_in_all, enum sparing sparing);

/* For a writer that has found the disk full. False if nothing was freed. */
bool kept_make_room(const struct spool *spool, struct disk_space wanted);
