/* Writing a segment, one series after another, in memory that does not grow with its rows. */
#pragma once

#include "archive/format/segment.h"

/* A series that changes between more shapes than this gets shorter blocks. */
enum {
    OPEN_BLOCK_LIMIT = 64
};

/* Set the first two members of a zeroed one. All shapes must be of one table. */
struct segment_writer {
    int fd; /* borrowed */
    enum tier tier;

    /* What it has so far. */
    struct time_range range;
    uint64_t size;
    size_t series_count;

    int failure; /* the errno of the first write that failed */
    struct buf unwritten;
    struct buf shapes; /* the parts of the index */
    struct buf series;
    struct buf blocks;     /* of the current series */
    size_t *shape_numbers; /* by a shape's index: its place in the file, plus 1 */
    size_t shape_capacity;
    size_t shape_count;
    size_t block_count;
    size_t series_blocks;
    int64_t previous_first;
    struct block_builder *open[OPEN_BLOCK_LIMIT];
    size_t open_count;
    struct block_builder *latest; /* it has the last row of the current series */
};

/*
 * Adds a row to the current series, in time order. It sets a point's `order` itself, and is false
 * for one that only repeats the last. Rows of the same minute and shape become one.
 */
bool segment_add(struct segment_writer *writer, const struct archive_row *row);

/* Ends the current series, and names it. */
void segment_end_series(struct segment_writer *writer, struct span key);

/* Writes the rest, and syncs the file. Sets errno on failure. */
bool segment_finish(struct segment_writer *writer);

void segment_writer_free(struct segment_writer *writer);
