/*
 * Lines on their way into the archive. They come by time and are stored by series, so they wait
 * here, parsed and in a few bytes each.
 */
#pragma once

#include "archive/format/segment_writer.h"
#include "base/containers/strlist.h"

/* Set `measurements` in a zeroed one. */
struct intake {
    const struct strlist *measurements; /* patterns for those that are wanted */
    bool has_skipped;                   /* lines that are not */

    struct map by_key;
    struct intake_series **series;
    size_t count;
    size_t capacity;
    struct intake_series *latest;
    struct shape_table shapes;
    size_t key_size;
    size_t row_size;
    uint64_t row_count;
    int64_t first_time;
};

/* Takes a batch's lines. */
void intake_add(struct intake *intake, struct span text);

/* Whether it should be written before it gets more. */
bool intake_is_full(const struct intake *intake);

/* Gives all series to the writers, of which one may be NULL. `number` is that of their files. */
void intake_write(struct intake *intake, struct segment_writer *const writers[TIER_COUNT],
                  int64_t number);

/* Leaves it empty, and ready for more. */
void intake_clear(struct intake *intake);
