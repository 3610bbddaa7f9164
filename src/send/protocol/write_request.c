#include "send/protocol/write_request.h"

#include <ctype.h>
#include <endian.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "line/parse.h"

#define NAME_LABEL "__name__"

/* Prometheus keeps label names that start with "__" for itself, so such a tag gets this in front.
 */
#define RESERVED_PREFIX "tag"

/* A protobuf key is the field's number and its wire type. */
enum {
    KEY_FIRST_BYTES = 1 << 3 | 2,
    KEY_SECOND_BYTES = 2 << 3 | 2,
    KEY_FIRST_FIXED64 = 1 << 3 | 1,
    KEY_SECOND_VARINT = 2 << 3,
    VARINT_MAX_SIZE = 10,
    SAMPLE_HEADER_SIZE = 2, /* its key and its length, which is always under 128 */
    SAMPLE_MAX_SIZE = SAMPLE_HEADER_SIZE + 1 + sizeof(double) + 1 + VARINT_MAX_SIZE,
};

struct sample {
    int64_t time; /* milliseconds */
    double value;
};

struct metric {
    struct span field; /* as in the line */
    struct sample *samples;
    size_t count;
    size_t capacity;
};

/* The lines that have one series key. */
struct metric_family {
    struct span key;
    struct metric *metrics;
    size_t count;
    size_t capacity;
};

struct label {
    char *name;
    char *value;
};

/* Gathering the samples */

/* Lines of one series nearly always have the same fields in the same order. */
static struct metric *get_metric(struct metric_family *family, struct span field, size_t position)
{
    if (position < family->count && span_equal(family->metrics[position].field, field))
        return &family->metrics[position];
    for (size_t i = 0; i < family->count; i++)
        if (span_equal(family->metrics[i].field, field))
            return &family->metrics[i];
    family->metrics =
        xgrow(family->metrics, family->count, &family->capacity, sizeof *family->metrics);
    family->metrics[family->count] = (struct metric){field};
    return &family->metrics[family->count++];
}

static void add_sample(struct metric *metric, struct sample sample)
{
    metric->samples = xgrow(metric->samples, metric->count, &metric->capacity, sizeof sample);
    metric->samples[metric->count++] = sample;
}

/* Returns whether any field is a number. */
static bool add_line(struct metric_family *family, struct line *line,
                     struct write_request_omissions *omitted)
{
    const int64_t time =
        line->timestamp / MILLISECOND - (line->timestamp % MILLISECOND < 0 ? 1 : 0);
    size_t numbers = 0;

    for (struct field field; line_next_field(&line->fields, &field);) {
        if (field.type == FIELD_STRING)
            omitted->fields++;
        else
            add_sample(get_metric(family, field.name, numbers++),
                       (struct sample){time, line_field_number(&field)});
    }
    return numbers > 0;
}

static int compare_samples(const void *left, const void *right)
{
    const int64_t one = ((const struct sample *)left)->time;
    const int64_t other = ((const struct sample *)right)->time;

    return (one > other) - (one < other);
}

static void sort_samples(struct metric *metric)
{
    for (size_t i = 1; i < metric->count; i++) {
        if (metric->samples[i].time < metric->samples[i - 1].time) {
            qsort(metric->samples, metric->count, sizeof *metric->samples, compare_samples);
            return;
        }
    }
}

/* Names and labels */

/* Appends a name without its escapes, and with "_" for each byte that Prometheus does not allow. */
static void add_legal_name(struct buf *out, struct span escaped, bool allows_colon)
{
    const size_t start = out->length;

    if (start == 0 && escaped.length > 0 && isdigit((unsigned char)escaped.data[0]))
        buf_add_char(out, '_');
    line_add_unescaped(out, escaped);
    for (size_t i = start; i < out->length; i++) {
        const unsigned char byte = (unsigned char)out->data[i];
        if (!(isascii(byte) && isalnum(byte)) && !(allows_colon && byte == ':'))
            out->data[i] = '_';
    }
}

static bool has_label(const struct label *labels, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(labels[i].name, name) == 0)
            return true;
    return false;
}

/* Tags such as "a-b" and "a_b" have the same legal name, so the later one gets a "_" more. */
static char *make_label_name(struct span tag, const struct label *earlier, size_t count)
{
    struct buf legal = {0};
    struct buf name = {0};

    add_legal_name(&legal, tag, false);
    buf_format(&name, "%s%s", strncmp(buf_text(&legal), "__", 2) == 0 ? RESERVED_PREFIX : "",
               buf_text(&legal));
    while (has_label(earlier, count, buf_text(&name)))
        buf_add_char(&name, '_');
    buf_free(&legal);
    return buf_release(&name);
}

/* A label's value must be UTF-8. */
static char *make_label_value(struct span escaped)
{
    struct buf plain = {0};
    struct buf value = {0};

    line_add_unescaped(&plain, escaped);
    text_add_printable(&value, buf_span(&plain));
    buf_free(&plain);
    return buf_release(&value);
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const struct label *)left)->name, ((const struct label *)right)->name);
}

/* Protobuf */

static size_t varint_size(uint64_t value)
{
    size_t size = 1;

    while ((value >>= 7) != 0)
        size++;
    return size;
}

/* Returns the end of what it wrote. */
static char *put_key_and_varint(char *at, unsigned char key, uint64_t value)
{
    *at++ = (char)key;
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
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

static void add_label(struct buf *out, struct span name, struct span value)
{
    add_key_and_varint(out, KEY_FIRST_BYTES,
                       2 + varint_size(name.length) + name.length + varint_size(value.length) +
                           value.length);
    add_bytes(out, KEY_FIRST_BYTES, name);
    add_bytes(out, KEY_SECOND_BYTES, value);
}

static void add_encoded_sample(struct buf *out, struct sample sample)
{
    char *start = buf_room(out, SAMPLE_MAX_SIZE);
    char *at = start + SAMPLE_HEADER_SIZE;
    uint64_t bits = 0;

    memcpy(&bits, &sample.value, sizeof bits);
    bits = htole64(bits);
    *at++ = KEY_FIRST_FIXED64;
    at = mempcpy(at, &bits, sizeof bits);
    at = put_key_and_varint(at, KEY_SECOND_VARINT, (uint64_t)sample.time);
    put_key_and_varint(start, KEY_SECOND_BYTES, (uint64_t)(at - start - SAMPLE_HEADER_SIZE));
    out->length += (size_t)(at - start);
}

/* Encodes the tags as labels in sorted order: those that go before the metric's name, and after. */
static void encode_tags(struct span tags, struct buf *before, struct buf *after)
{
    struct label *labels = NULL;
    size_t count = 0;
    size_t capacity = 0;

    for (struct span key, value; line_next_tag(&tags, &key, &value); count++) {
        labels = xgrow(labels, count, &capacity, sizeof *labels);
        labels[count] =
            (struct label){make_label_name(key, labels, count), make_label_value(value)};
    }
    if (count > 1)
        qsort(labels, count, sizeof *labels, compare_labels);
    for (size_t i = 0; i < count; i++) {
        add_label(strcmp(labels[i].name, NAME_LABEL) < 0 ? before : after, span_of(labels[i].name),
                  span_of(labels[i].value));
        free(labels[i].name);
        free(labels[i].value);
    }
    free(labels);
}

static void encode_family(struct metric_family *family, struct buf *out)
{
    const struct span measurement = line_measurement(family->key);
    struct buf before = {0};
    struct buf after = {0};
    struct buf name = {0};
    struct buf series = {0};
    struct map names = {0};

    encode_tags(span_after(family->key, measurement.length), &before, &after);
    add_legal_name(&name, measurement, true);
    const size_t measurement_length = name.length;
    for (struct metric *metric = family->metrics; metric < family->metrics + family->count;
         metric++) {
        name.length = measurement_length;
        if (!span_is(metric->field, "value")) {
            buf_add_char(&name, '_');
            add_legal_name(&name, metric->field, true);
        }
        /* Fields such as "a.b" and "a_b" have the same legal name too. */
        while (map_get(&names, buf_span(&name)) != NULL)
            buf_add_char(&name, '_');
        map_put(&names, buf_span(&name), metric);
        series.length = 0;
        buf_add_span(&series, buf_span(&before));
        add_label(&series, span_of(NAME_LABEL), buf_span(&name));
        buf_add_span(&series, buf_span(&after));
        sort_samples(metric);
        for (size_t i = 0; i < metric->count; i++)
            add_encoded_sample(&series, metric->samples[i]);
        add_bytes(out, KEY_FIRST_BYTES, buf_span(&series));
    }
    map_free(&names, NULL);
    buf_free(&series);
    buf_free(&name);
    buf_free(&after);
    buf_free(&before);
}

static void free_family(struct metric_family *family)
{
    for (size_t i = 0; i < family->count; i++)
        free(family->metrics[i].samples);
    free(family->metrics);
    free(family);
}

struct write_request_omissions write_request_encode(struct span text, struct buf *out)
{
    struct write_request_omissions omitted = {0};
    struct map by_key = {0};
    struct metric_family **families = NULL;
    size_t count = 0;
    size_t capacity = 0;

    for (struct line line; line_next_spooled(&text, &line);) {
        struct metric_family *family = map_get(&by_key, line.key);
        if (family == NULL) {
            family = xcalloc(1, sizeof *family);
            family->key = line.key;
            map_put(&by_key, line.key, family);
            families = xgrow(families, count, &capacity, sizeof(struct metric_family *));
            families[count++] = family;
        }
        if (!add_line(family, &line, &omitted))
            omitted.points++;
    }
    for (size_t i = 0; i < count; i++) {
        if (families[i]->count > 0)
            encode_family(families[i], out);
        free_family(families[i]);
    }
    free(families);
    map_free(&by_key, NULL);
    return omitted;
}
