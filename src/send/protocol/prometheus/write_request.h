/*
 * The protobuf message of Prometheus's remote write 1.0. It has four types of two fields each, so
 * it is written here without a library:
 *
 *     WriteRequest { repeated TimeSeries timeseries = 1; }
 *     TimeSeries   { repeated Label labels = 1; repeated Sample samples = 2; }
 *     Label        { string name = 1; string value = 2; }
 *     Sample       { double value = 1; int64 timestamp = 2; }
 */
#pragma once

#include <endian.h>

#include "base/buf.h"

#define NAME_LABEL "__name__"

/* The bits of the value that ends a series. Queries do not return it. */
#define STALE_MARKER UINT64_C(0x7ff0000000000002)

enum {
    SAMPLE_VALUE_AT = 3,
    SAMPLE_ROOM = 23, /* the longest sample has 22 bytes */
};

/* A sample with its timestamp, but with no value yet. All samples of one line share it. */
struct sample_frame {
    char bytes[SAMPLE_ROOM];
    uint8_t length;
};

/* The frame for a time in milliseconds. */
struct sample_frame write_request_frame(int64_t time);

/* Writes a sample to where SAMPLE_ROOM bytes are free, and returns its end. */
static inline char *write_request_put_sample(char *at, const struct sample_frame *frame,
                                             uint64_t value_bits)
{
    const uint64_t stored = htole64(value_bits);

    memcpy(at, frame->bytes, SAMPLE_ROOM);
    memcpy(at + SAMPLE_VALUE_AT, &stored, sizeof stored);
    return at + frame->length;
}

/* Starts a series. Its labels and samples follow, and then write_request_end_series(the result). */
size_t write_request_begin_series(struct buf *out);
void write_request_end_series(struct buf *out, size_t start);

/* Append a label or a sample to a series. */
void write_request_add_label(struct buf *out, struct span name, struct span value);
void write_request_add_sample(struct buf *out, int64_t time, uint64_t value_bits);
