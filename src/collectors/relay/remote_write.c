/*
 * The body is a snappy block that holds this protobuf message. Other fields are skipped.
 *
 *     WriteRequest { repeated TimeSeries timeseries = 1; }
 *     TimeSeries   { repeated Label labels = 1; repeated Sample samples = 2;
 *                    repeated Histogram histograms = 4; }
 *     Label        { string name = 1; string value = 2; }
 *     Sample       { double value = 1; int64 timestamp = 2; }
 *
 * The Request of 2.0 uses the numbers 4 and 5, so it would otherwise read as an empty WriteRequest.
 */
#include "collectors/relay/remote_write.h"

#include <endian.h>
#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "base/codec/snappy_block.h"
#include "line/encode.h"

enum {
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
    KEY_V2_SYMBOL = 4 << WIRE_TYPE_BITS | ENCODING_BYTES,
    KEY_V2_TIMESERIES = 5 << WIRE_TYPE_BITS | ENCODING_BYTES,
    KEY_LABEL = 1 << WIRE_TYPE_BITS | ENCODING_BYTES,
    KEY_SAMPLE = 2 << WIRE_TYPE_BITS | ENCODING_BYTES,
    KEY_HISTOGRAM = 4 << WIRE_TYPE_BITS | ENCODING_BYTES,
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
    struct label_encoder *encoder;
    struct buf *out;
    struct bad_lines *bad_lines;
    size_t limit;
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

static struct source_label read_label(struct request_decoder *decoder, struct span message)
{
    struct source_label label = {span_of(""), span_of("")};

    for (struct protobuf_field field; next_field(decoder, &message, &field);) {
        if (field.key == KEY_LABEL_NAME)
            label.name = field.bytes;
        else if (field.key == KEY_LABEL_VALUE)
            label.value = field.bytes;
    }
    return label;
}

/* Returns NULL, or what is wrong with the series. Its name is set in either case. */
static const char *read_labels(struct request_decoder *decoder, struct span message,
                               struct labelled_series *series)
{
    const char *problem = NULL;

    series->name = span_of("");
    series->count = 0;
    for (struct protobuf_field field; next_field(decoder, &message, &field);) {
        if (field.key != KEY_LABEL)
            continue;
        const struct source_label label = read_label(decoder, field.bytes);
        const bool is_name = span_is(label.name, "__name__");
        if (is_name && series->name.length > 0)
            problem = "duplicate label";
        else if (is_name)
            series->name = label.value;
        else if (series->count == LABEL_LIMIT)
            problem = "more than 256 labels";
        else
            series->labels[series->count++] = label;
    }
    if (series->name.length == 0)
        return "missing metric name";
    return problem == NULL && !labels_sort(series) ? "duplicate label" : problem;
}

static void add_sample(struct request_decoder *decoder, struct span message)
{
    uint64_t bits = 0;
    int64_t milliseconds = 0;
    int64_t timestamp = 0;
    const struct span key = buf_span(&decoder->encoder->key);
    double value = 0;

    for (struct protobuf_field field; next_field(decoder, &message, &field);) {
        if (field.key == KEY_SAMPLE_VALUE && field.bytes.length == sizeof bits)
            memcpy(&bits, field.bytes.data, sizeof bits);
        else if (field.key == KEY_SAMPLE_TIMESTAMP)
            milliseconds = (int64_t)field.number;
    }
    bits = le64toh(bits);
    memcpy(&value, &bits, sizeof value);
    if (decoder->error != 0 || !isfinite(value))
        return;
    if (__builtin_mul_overflow(milliseconds, MILLISECOND, &timestamp)) {
        bad_lines_record(decoder->bad_lines, key, "time outside range");
        return;
    }
    buf_add_span(decoder->out, key);
    buf_add_text(decoder->out, " " LABELS_FIELD "=");
    line_add_exact(decoder->out, value);
    line_add_timestamp(decoder->out, timestamp);
    if (decoder->out->length > decoder->limit)
        decoder->error = EFBIG;
}

static void add_series(struct request_decoder *decoder, struct span message)
{
    struct labelled_series series;
    const char *problem = read_labels(decoder, message, &series);

    if (problem == NULL)
        problem = labels_encode(decoder->encoder, &series);
    const bool has_key = problem == NULL;
    for (struct protobuf_field field; has_key && next_field(decoder, &message, &field);) {
        if (field.key == KEY_SAMPLE)
            add_sample(decoder, field.bytes);
        else if (field.key == KEY_HISTOGRAM)
            problem = "line protocol cannot carry a native histogram";
    }
    if (problem != NULL)
        bad_lines_record(decoder->bad_lines, series.name, problem);
}

static void add_request(struct request_decoder *decoder, struct span message)
{
    for (struct protobuf_field field; next_field(decoder, &message, &field);) {
        if (field.key == KEY_TIMESERIES)
            add_series(decoder, field.bytes);
        else if (field.key == KEY_V2_SYMBOL || field.key == KEY_V2_TIMESERIES)
            decoder->error = EPROTONOSUPPORT;
    }
}

/* The media type itself is not checked, since InfluxDB takes any. */
bool remote_write_accepts(struct span content_type, struct span content_encoding)
{
    for (struct span value, name; span_next(&content_type, ';', &value);) {
        if (!span_next(&value, '=', &name) || !span_is_nocase(span_trim(name), "proto"))
            continue;
        value = span_trim(value);
        if (span_strip_prefix(&value, "\""))
            span_strip_suffix(&value, "\"");
        if (!span_is(value, "prometheus.WriteRequest"))
            return false;
    }
    return content_encoding.length == 0 || span_is_nocase(content_encoding, "snappy");
}

bool remote_write_decode(struct label_encoder *encoder, struct span body, size_t limit,
                         struct buf *out, struct bad_lines *bad_lines)
{
    struct buf message = {0};
    struct request_decoder decoder = {encoder, out, bad_lines, limit,
                                      .error = snappy_block_uncompress(body, limit, &message)};

    labels_trim(encoder);
    do {
        encoder->has_learned = false;
        out->length = 0;
        bad_lines_free(bad_lines);
        add_request(&decoder, buf_span(&message));
    } while (decoder.error == 0 && encoder->has_learned);
    if (decoder.error != 0)
        bad_lines_free(bad_lines);
    buf_free(&message);
    errno = decoder.error;
    return decoder.error == 0;
}
