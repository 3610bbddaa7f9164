/* Summing points up by the minute. A sum of plain numbers is exact for as long as it fits. */
#pragma once

#include "archive/format/block.h"

/* The start of the minute that has `time`. */
int64_t minute_of(int64_t time);

/*
 * Fills in the MINUTE_COLUMNS of each field, for `count` points with the same values. False if a
 * sum is not a plain number, which cannot happen for one point.
 */
bool minute_of_points(const struct archive_row *point, size_t count, struct field_value *columns);

/* Adds a later part of the same minute to the builder's last row. */
void minute_combine(struct block_builder *builder, const struct field_value *part);
