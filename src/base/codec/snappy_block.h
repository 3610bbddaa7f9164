/*
 * Snappy's block format, in which remote write is compressed. The library brings the C++ runtime
 * with it, a MiB of memory, so it is loaded only by an agent that has a use for it.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Loads the library, unless that is done. It must have succeeded before the calls below. */
bool snappy_block_prepare(struct error *error);

/* Appends `bytes` as one block. */
void snappy_block_compress(struct span bytes, struct buf *out);

/* Appends what `block` holds. Returns 0, EFBIG if that is over `limit` bytes, or EBADMSG. */
int snappy_block_uncompress(struct span block, size_t limit, struct buf *out);
