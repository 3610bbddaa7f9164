/*
 * What the scheduler remembers of one measurement: how s1 looked when m1 was last made from it.
 * A thing is noted only once it is true, and forgetting it only causes work to be done again.
 */
#pragma once

#include "base/map.h"
#include "downsample/statements.h"

struct mark {
    struct period period;
    uint64_t plan;                  /* the digest with which all of it was up to date, or 0 */
    uint64_t counts[SLICE_MINUTES]; /* of a slice: each minute's digest when it was rolled up */
};

struct memo {
    char *path;      /* NULL if it is not kept on disk */
    int64_t witness; /* the start of the newest slice that gave points to m1, or 0 */
    struct map marks;
    bool changed; /* since it was saved */
};

/* Starts from the file in `folder` for this `identity`, if it is whole. `folder` may be NULL. */
void memo_open(struct memo *memo, const char *folder, struct span identity);

/* The mark of a period, for reading. It is zeroed if there is none. */
const struct mark *memo_get(const struct memo *memo, struct period period);

/* The mark of a period, for changing. */
struct mark *memo_edit(struct memo *memo, struct period period);

/* Forgets the periods that ended by `horizon`. */
void memo_prune(struct memo *memo, int64_t horizon);

/* Forgets everything. */
void memo_clear(struct memo *memo);

/* Replaces the file atomically, if anything has changed. */
bool memo_save(struct memo *memo, struct error *error);

void memo_close(struct memo *memo);
