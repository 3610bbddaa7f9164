/* A segment that is being written as a part of a change to the archive. */
#pragma once

#include "archive/format/segment_writer.h"

struct segment_draft {
    struct segment_writer writer;
    struct archive_change *change;
    size_t number;
};

/* Creates its file. Call draft_free in any case. */
bool draft_begin(struct segment_draft *draft, struct archive_change *change, enum tier tier,
                 struct error *error);

/* Adds it to the change, unless it is empty. It fills in the tier, range and size of `file`. */
bool draft_finish(struct segment_draft *draft, struct archive_file file, struct error *error);

void draft_free(struct segment_draft *draft);
