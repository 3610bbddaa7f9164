#include "send/protocol/prometheus/write_request.h"

enum {
    VARINT_BITS = 7,
    VARINT_GOES_ON = 0x80,
    VARINT_MAX_SIZE = 10,

    /* A series' length is filled in at its end, as a varint of this size, which allows 256 MiB. */
    SERIES_LENGTH_SIZE = 4,
};

static size_t varint_size(uint64_t value)
{
    size_t size = 1;

    while ((value >>= VARINT_BITS) != 0)
        size++;
    return size;
}

/* Returns the end of what it wrote. */
static char *put_key_and_varint(char *at, unsigned char key, uint64_t value)
{
    *at++ = (char)key;
    for (; value >= VARINT_GOES_ON; value >>= VARINT_BITS)
        *at++ = (char)(value | VARINT_GOES_ON);
    *at++ = (char)value;
    return at;
}

static void add_key_and_varint(struct buf *out, unsigned char key, uint64_t value)
{
    const char *end = put_key_and_varint(buf_room(out, 1 + VARINT_MAX_SIZE), key, value);

    out->length = (size_t)(end - out->data);
}

static void add_bytes(struct buf *out, unsigned char key, struct span bytes)
{
    add_key_and_varint(out, key, bytes.length);
    buf_add_span(out, bytes);
}

void write_request_frame(struct sample_frame *frame, int64_t time)
{
    const char *end =
        put_key_and_varint(frame->bytes + SAMPLE_HEADER_SIZE, KEY_SECOND_VARINT, (uint64_t)time);
    const size_t length = (size_t)(end - frame->bytes);

    frame->bytes[0] = KEY_SECOND_BYTES;
    frame->bytes[1] = (char)(length - SAMPLE_HEADER_SIZE);
    frame->length = (uint8_t)length;
}

size_t write_request_begin_series(struct buf *out)
{
    *buf_room(out, 1 + SERIES_LENGTH_SIZE) = KEY_FIRST_BYTES;
    out->length += 1 + SERIES_LENGTH_SIZE;
    return out->length;
}

void write_request_end_series(struct buf *out, size_t start)
{
    char *at = out->data + start - SERIES_LENGTH_SIZE;
    size_t length = out->length - start;

    for (size_t i = 1; i < SERIES_LENGTH_SIZE; i++, length >>= VARINT_BITS)
        *at++ = (char)(length | VARINT_GOES_ON);
    *at = (char)length;
}

void write_request_add_label(struct buf *out, struct span name, struct span value)
{
    add_key_and_varint(out, KEY_FIRST_BYTES,
                       2 + varint_size(name.length) + name.length + varint_size(value.length) +
                           value.length);
    add_bytes(out, KEY_FIRST_BYTES, name);
    add_bytes(out, KEY_SECOND_BYTES, value);
}

void write_request_add_sample(struct buf *out, int64_t time, uint64_t value_bits)
{
    struct sample_frame frame = {0};

    write_request_frame(&frame, time);
    out->length =
        (size_t)(write_request_put_sample(buf_room(out, SAMPLE_ROOM), &frame, value_bits) -
                 out->data);
}
