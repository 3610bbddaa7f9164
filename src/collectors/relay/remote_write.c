/*
 * The body is a snappy block that holds this protobuf message. Other fields are skipped.
 *
 *     WriteRequest { repeated TimeSeries timeseries = 1; }
 *     TimeSeries   { repeated Label labels = 1; repeated Sample samples = 2; }
 *     Label        { string name = 1; string value = 2; }
 *     Sample       { double value = 1; int64 timestamp = 2; }
 */
#include "collectors/relay/remote_write.h"

#include <endian.h>
#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "base/snappy_block.h"
#include "line/encode.h"

enum {
    LABEL_LIMIT = 256,
    WIRE_TYPE_BITS = 3,
    VARINT_BITS = 7,
    VARINT_CONTINUES = 0x80,
};

enum wire_encoding {
    ENCODING_VARINT = 0,
    ENCODING_FIXED64 = 1,
    ENCODING_BYTES = 2,
    ENCODING_FIXED32 = 5,
};

/* A field's number and wire type, as they are encoded together. */
enum field_key {
    KEY_TIMESERIES = 1 << WIRE_TYPE_BITS | ENCODING_BYTES,
    KEY_LABEL = 1 << WIRE_TYPE_BITS | ENCODING_BYTES,
    KEY_SAMPLE = 2 << WIRE_TYPE_BITS | ENCODING_BYTES,
    KEY_LABEL_NAME = 1 << WIRE_TYPE_BITS | ENCODING_BYTES,
    KEY_LABEL_VALUE = 2 << WIRE_TYPE_BITS | ENCODING_BYTES,
    KEY_SAMPLE_VALUE = 1 << WIRE_TYPE_BITS | ENCODING_FIXED64,
    KEY_SAMPLE_TIMESTAMP = 2 << WIRE_TYPE_BITS | ENCODING_VARINT,
};

struct protobuf_field {
    uint64_t key;
    uint64_t number;   /* of a varint */
    struct span bytes; /* of any other type */
};

struct request_decoder {
    struct buf *out;
    size_t limit;
    struct buf key;
    int error; /* an errno value. Once it is set, nothing more is read */
};

static bool read_varint(struct span *rest, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 64 && rest->length > 0; shift += VARINT_BITS) {
        const uint64_t byte = (unsigned char)rest->data[0];
        *rest = span_after(*rest, 1);
        *number |= (byte & (VARINT_CONTINUES - 1)) << shift;
        if ((byte & VARINT_CONTINUES) == 0)
            return true;
    }
    return false;
}

static bool read_field(struct span *rest, struct protobuf_field *field)
{
    uint64_t length = 0;

    if (!read_varint(rest, &field->key))
        return false;
    switch (field->key & ((1 << WIRE_TYPE_BITS) - 1)) {
    case ENCODING_VARINT:
        return read_varint(rest, &field->number);
    case ENCODING_FIXED64:
        length = sizeof(uint64_t);
        break;
    case ENCODING_FIXED32:
        length = sizeof(uint32_t);
        break;
    case ENCODING_BYTES:
        if (!read_varint(rest, &length))
            return false;
        break;
    default:
        return false;
    }
    if (length > rest->length)
        return false;
    field->bytes = (struct span){rest->data, length};
    *rest = span_after(*rest, length);
    return true;
}

/* False at the end of the message, or after any error. */
static bool next_field(struct request_decoder *decoder, struct span *message,
                       struct protobuf_field *field)
{
    *field = (struct protobuf_field){.bytes = span_of("")};
    if (decoder->error != 0 || message->length == 0)
        return false;
    if (!read_field(message, field))
        decoder->error = EBADMSG;
    return decoder->error == 0;
}

/* The caller frees both strings. */
static struct tag read_label(struct request_decoder *decoder, struct span message)
{
    struct span name = span_of("");
    struct span value = span_of("");

    for (struct protobuf_field field; next_field(decoder, &message, &field);) {
        if (field.key == KEY_LABEL_NAME)
            name = field.bytes;
        else if (field.key == KEY_LABEL_VALUE)
            value = field.bytes;
    }
    /* A NUL would truncate the text. */
    if (memchr(name.data, '\0', name.length) != NULL ||
        memchr(value.data, '\0', value.length) != NULL)
        decoder->error = EBADMSG;
    return (struct tag){xstrndup(name.data, name.length), xstrndup(value.data, value.length)};
}

static void free_label(struct tag label)
{
    free((char *)label.key);
    free((char *)label.value);
}

static void read_key(struct request_decoder *decoder, struct span series)
{
    struct tag labels[LABEL_LIMIT];
    size_t count = 0;
    struct tag name = {0};

    for (struct protobuf_field field; next_field(decoder, &series, &field);) {
        if (field.key != KEY_LABEL)
            continue;
        const struct tag label = read_label(decoder, field.bytes);
        if (name.key == NULL && strcmp(label.key, "__name__") == 0) {
            name = label;
        } else if (count < LABEL_LIMIT) {
            labels[count++] = label;
        } else {
            free_label(label);
            decoder->error = EBADMSG;
        }
    }
    decoder->key.length = 0;
    if (name.value != NULL)
        line_add_key(&decoder->key, name.value, labels, count);
    else
        decoder->error = EBADMSG;
    free_label(name);
    for (size_t i = 0; i < count; i++)
        free_label(labels[i]);
}

static void add_sample(struct request_decoder *decoder, struct span message)
{
    uint64_t bits = 0;
    int64_t milliseconds = 0;
    int64_t timestamp = 0;
    double value = 0;

    for (struct protobuf_field field; next_field(decoder, &message, &field);) {
        if (field.key == KEY_SAMPLE_VALUE && field.bytes.length == sizeof bits)
            memcpy(&bits, field.bytes.data, sizeof bits);
        else if (field.key == KEY_SAMPLE_TIMESTAMP)
            milliseconds = (int64_t)field.number;
    }
    bits = le64toh(bits);
    memcpy(&value, &bits, sizeof value);
    if (__builtin_mul_overflow(milliseconds, MILLISECOND, &timestamp))
        decoder->error = EBADMSG;
    if (decoder->error != 0 || !isfinite(value))
        return;
    buf_add_span(decoder->out, buf_span(&decoder->key));
    buf_add_text(decoder->out, " value=");
    line_add_exact(decoder->out, value);
    line_add_timestamp(decoder->out, timestamp);
    if (decoder->out->length > decoder->limit)
        decoder->error = EFBIG;
}

static void add_series(struct request_decoder *decoder, struct span series)
{
    read_key(decoder, series);
    for (struct protobuf_field field; next_field(decoder, &series, &field);)
        if (field.key == KEY_SAMPLE)
            add_sample(decoder, field.bytes);
}

bool remote_write_decode(struct span body, size_t limit, struct buf *out)
{
    struct buf message = {0};
    struct request_decoder decoder = {out, limit,
                                      .error = snappy_block_uncompress(body, limit, &message)};
    struct span rest = buf_span(&message);

    for (struct protobuf_field field; next_field(&decoder, &rest, &field);)
        if (field.key == KEY_TIMESERIES)
            add_series(&decoder, field.bytes);
    buf_free(&decoder.key);
    buf_free(&message);
    errno = decoder.error;
    return decoder.error == 0;
}
