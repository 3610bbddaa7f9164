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

struct checkpoint {
    char *path;       /* NULL if it is not kept on disk */
    int64_t sentinel; /* the start of the newest slice that gave points to m1, or 0 */
    struct map marks;
    bool changed; /* since it was saved */
};

/* Starts from the file in `directory` for this `identity`, if it is whole. `directory` may be NULL.
 */
void checkpoint_open(struct checkpoint *checkpoint, const char *directory, struct span identity);

/* The mark of a period, for reading. It is zeroed if there is none. */
const struct mark *checkpoint_get(const struct checkpoint *checkpoint, struct period period);

/* The mark of a period, for changing. */
struct mark *checkpoint_edit(struct checkpoint *checkpoint, struct period period);

/* Forgets the periods that ended by `horizon`. */
void checkpoint_prune(struct checkpoint *checkpoint, int64_t horizon);

/* Forgets everything. */
void checkpoint_clear(struct checkpoint *checkpoint);

/* Replaces the file atomically, if anything has changed. */
bool checkpoint_save(struct checkpoint *checkpoint, struct error *error);

void checkpoint_close(struct checkpoint *checkpoint);
