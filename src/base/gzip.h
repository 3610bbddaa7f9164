/* gzip through libdeflate. Members concatenate, so compressed data can be appended to. */
#pragma once

#include "base/buf.h"

/* Appends `text` to `out` as one member. Only one thread of a process may call this. */
void gzip_add(struct buf *out, struct span text);

/*
 * Appends the text of every member of `compressed` to `out`. Sets errno on failure: EFBIG past
 * `limit` bytes, EBADMSG for damage.
 */
bool gzip_inflate(struct span compressed, size_t limit, struct buf *out);

/* The CRC-32 of `bytes`. */
uint32_t gzip_crc(struct span bytes);
