/* Telling which spooled lines belong together, and reordering them so that they compress better. */
#pragma once

#include "base/buf.h"

/* A hash of a line's series, however its tags are ordered; and of that and its timestamp. */
uint64_t line_series_hash(struct span line);
uint64_t line_point_hash(struct span line);

/*
 * Appends the spooled lines of `text` with those of each series together. Series come in the order
 * of their first lines, and each keeps the order of its own, however its tags are ordered.
 */
void line_group_by_series(struct span text, struct buf *out);
