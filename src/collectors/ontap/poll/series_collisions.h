/*
 * Keeps the series of one poll apart. A database stores one point for each measurement, set of tags
 * and time, so of two instances with the same tags one would overwrite the other.
 */
#pragma once

#include "base/containers/map.h"
#include "collectors/ontap/poll/poll_table.h"

/*
 * Raises the tag level of each row whose series is that of another row, or is in `taken`, and adds
 * the table's series to `taken`. Only such rows get more tags, so a unique series keeps its key.
 * `taken` may be NULL if no other table has this measurement.
 * Appends a description to `note` if any row needed its instance's id.
 */
void series_collisions_separate(struct value_table *table, struct map *taken, struct buf *note);
