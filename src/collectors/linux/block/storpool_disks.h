/* StorPool's disk ids, from the output of `storpool_initdisk --list`. */
#pragma once

#include "pipeline/collector.h"

struct storpool_disks {
    /* Set once by the collector. */
    struct collector *collector;
    const struct strlist *command;                  /* empty for the default */
    void (*on_listed)(struct collector *collector); /* called after each run, failed or not */

    bool changed; /* the listing has changed; the collector clears this */

    struct buf listing;
    struct subprocess *run;
    bool started;
    int64_t started_at;
    bool has_new_drive; /* since then */
};

/* Loads the listing from the snapshot, if one is being replayed. */
void storpool_disks_replay(struct storpool_disks *disks);

/*
 * Runs the program if that is due. Returns true if this has started the first run, which is worth
 * waiting for, or each drive's series would begin without its id.
 */
bool storpool_disks_update(struct storpool_disks *disks, bool has_new_drive);

/*
 * Appends the ids of the StorPool disks on a whole drive or its partitions, with "|" between them.
 * A journal's id starts with "j".
 */
void storpool_disks_add_ids(const struct storpool_disks *disks, const char *drive, struct buf *out);

void storpool_disks_free(struct storpool_disks *disks);
