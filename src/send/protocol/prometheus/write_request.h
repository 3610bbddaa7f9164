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

/* A protobuf key is the field's number and its wire type. */
enum {
    KEY_FIRST_BYTES = 1 << 3 | 2,
    KEY_SECOND_BYTES = 2 << 3 | 2,
    KEY_FIRST_FIXED64 = 1 << 3 | 1,
    KEY_SECOND_VARINT = 2 << 3,
};

enum {
    SAMPLE_HEADER_SIZE = 2, /* its key and its length, which is always under 128 */
    SAMPLE_VALUE_SIZE = 9,
    SAMPLE_FRAME_SIZE = 15,
    SAMPLE_ROOM = SAMPLE_FRAME_SIZE + SAMPLE_VALUE_SIZE,
};

/* A sample with its timestamp and no value, which stands for 0. All samples of a line share it. */
struct sample_frame {
    char bytes[SAMPLE_FRAME_SIZE];
    uint8_t length;
};

/* Makes the frame for a time in milliseconds. */
void write_request_frame(struct sample_frame *frame, int64_t time);

/* Writes a sample to where SAMPLE_ROOM bytes are free, and returns its end. */
static inline char *write_request_put_sample(char *at, const struct sample_frame *frame,
                                             uint64_t value_bits)
{
    const uint64_t stored = htole64(value_bits);
    const size_t length = frame->length;

    memcpy(at, frame, sizeof *frame);
    if (value_bits == 0)
        return at + length;
    at[1] = (char)(length + SAMPLE_VALUE_SIZE - SAMPLE_HEADER_SIZE);
    at[SAMPLE_HEADER_SIZE] = KEY_FIRST_FIXED64;
    memcpy(at + SAMPLE_HEADER_SIZE + 1, &stored, sizeof stored);
    memcpy(at + SAMPLE_HEADER_SIZE + SAMPLE_VALUE_SIZE, frame->bytes + SAMPLE_HEADER_SIZE,
           SAMPLE_FRAME_SIZE - SAMPLE_HEADER_SIZE);
    return at + length + SAMPLE_VALUE_SIZE;
}

/* Starts a series. Its labels and samples follow, and then write_request_end_series(the result). */
size_t write_request_begin_series(struct buf *out);
void write_request_end_series(struct buf *out, size_t start);

/* Append a label or a sample to a series. */
void write_request_add_label(struct buf *out, struct span name, struct span value);
void write_request_add_sample(struct buf *out, int64_t time, uint64_t value_bits);
