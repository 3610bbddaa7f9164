/*
 * The lines of the archive's inbox, in time order. Collectors publish at different moments, so
 * lines wait here until the others of their time must have come.
 */
#pragma once

#include "base/containers/map.h"
#include "line/parse.h"
#include "spool/history.h"

/* Set the callbacks in a zeroed one. */
struct feed {
    bool (*accept)(struct span key, void *owner);
    void (*visit)(const struct line *line, void *owner);
    void *owner;

    struct map seen;       /* the keys of the batches in the inbox that it has read */
    struct feed_run *runs; /* lines of one timestamp that came together */
    size_t count;
    size_t capacity;
    uint64_t serial;
    size_t size; /* of their texts */
};

/* Takes one line. One from the future is left out. */
void feed_add(struct feed *feed, const struct line *line);

/* Takes the inbox's new batches. `removes` is for an inbox that no archive empties. */
bool feed_read(struct feed *feed, const struct spool *spool, bool removes, struct error *error);

/* Passes on the lines from before `time`. */
void feed_release(struct feed *feed, int64_t time);

void feed_free(struct feed *feed);
