/* Prometheus's remote write 1.0, which InfluxDB 1.8 accepts at /api/v1/prom/write. */
#pragma once

#include "line/bad_lines.h"
#include "line/labels.h"

/* The reason that goes with a 415. */
#define REMOTE_WRITE_UNSUPPORTED                                                               \
    "only remote write 1.0 is accepted: the message prometheus.WriteRequest, compressed with " \
    "snappy"

/* Whether these headers, which are empty if a request lacks them, allow it to be 1.0. */
bool remote_write_accepts(struct span content_type, struct span content_encoding);

/*
 * Replaces `out` with a request's samples as line protocol, with the keys that `encoder` gives and
 * timestamps in nanoseconds. As in InfluxDB, samples that are NaN or infinite are left out;
 * Prometheus sends NaN to mark a series as stale. Any other series or sample that is left out goes
 * in `bad_lines`, which must be empty.
 *
 * Sets errno on failure: EFBIG if the decompressed request or the lines exceed `limit` bytes,
 * EPROTONOSUPPORT if it is remote write 2.0, and EBADMSG if it is malformed. snappy_block_prepare
 * must have succeeded.
 */
bool remote_write_decode(struct label_encoder *encoder, struct span body, size_t limit,
                         struct buf *out, struct bad_lines *bad_lines);
