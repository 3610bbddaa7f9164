/* Prometheus's remote write 1.0, which InfluxDB 1.8 accepts at /api/v1/prom/write. */
#pragma once

#include "base/buf.h"

/*
 * Appends a request's samples to `out` as line protocol with timestamps in nanoseconds: the
 * metric's name is the measurement, and the field is `value`. As in InfluxDB, samples that are NaN
 * or infinite are left out; Prometheus sends NaN to mark a series as stale. Sets errno on failure:
 * EFBIG if the decompressed request or the lines exceed `limit` bytes, EBADMSG if it is malformed.
 * snappy_block_prepare must have succeeded.
 */
bool remote_write_decode(struct span body, size_t limit, struct buf *out);
