/* Reordering lines so that they compress better. */
#pragma once

#include "base/buf.h"

/*
 * Appends the spooled lines of `text` with those of each series together. Series come in the order
 * of their first lines, and each keeps the order of its own, however its tags are ordered.
 */
void line_group_by_series(struct span text, struct buf *out);
