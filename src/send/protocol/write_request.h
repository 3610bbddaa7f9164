/*
 * Turning lines into the protobuf message of Prometheus's remote write 1.0.
 *
 * Each field becomes the metric MEASUREMENT_FIELD, or MEASUREMENT if the field is `value`, with the
 * tags as labels. The samples of one metric are gathered under one copy of its labels, in time
 * order. The message has four types of two fields each, so it is written here without a library:
 *
 *     WriteRequest { repeated TimeSeries timeseries = 1; }
 *     TimeSeries   { repeated Label labels = 1; repeated Sample samples = 2; }
 *     Label        { string name = 1; string value = 2; }
 *     Sample       { double value = 1; int64 timestamp = 2; }
 */
#pragma once

#include "base/buf.h"

/* What the message cannot carry. */
struct write_request_omissions {
    uint64_t fields; /* strings */
    uint64_t points; /* that have no other field */
};

/* Appends the message for spooled lines, not yet compressed. */
struct write_request_omissions write_request_encode(struct span text, struct buf *out);
