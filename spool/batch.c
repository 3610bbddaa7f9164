#include "spool/batch.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/codec/gzip.h"
#include "base/random.h"

#define SUFFIX ".lp.gz"

/* These bits of an id are 0 in a recompressed batch, and by chance in few others. */
#define RECOMPRESSED_MASK UINT64_C(0xffff000000000000)

/* These are 0 in a batch that is in sequence. Other ids have one set, so none is marked by chance.
 */
#define SEQUENCE_MASK UINT64_C(0x0000ffff00000000)
#define NOT_IN_SEQUENCE UINT64_C(0x0000000100000000)

/* Likewise for the origins. An id of release 1.1 is all but sure not to seem local by chance. */
static const uint64_t ORIGIN_MASKS[ORIGIN_COUNT] = {
    [ORIGIN_LOCAL] = UINT64_C(0xffffffff), [ORIGIN_FORWARDED] = UINT64_C(0xffff0000)};
#define NO_ORIGIN UINT64_C(0x00010001)

enum {
    TIME_DIGITS = 19,
    ID_DIGITS = 16,
    CRC_DIGITS = 8
};

/* Neighbouring lines nearly always have the same timestamp, which is then not parsed again. */
struct time_range time_range_of_lines(struct span text)
{
    struct time_range range = NO_TIME;
    struct span previous = span_of("\n"); /* the last timestamp, with the space before it */
    int64_t time = 0;

    for (struct span line; span_next(&text, '\n', &line);) {
        if (line.length >= previous.length &&
            span_equal(span_after(line, line.length - previous.length), previous))
            continue;
        const char *space = memrchr(line.data, ' ', line.length);
        if (space != NULL && span_to_i64(span_between(space + 1, span_end(line)), &time)) {
            previous = span_between(space, span_end(line));
            range = time_range_union(range, (struct time_range){time, time});
        }
    }
    return range;
}

void batch_builder_add(struct batch_builder *builder, struct span text, size_t points)
{
    if (text.length == 0)
        return;
    builder->range =
        time_range_union(builder->points > 0 ? builder->range : NO_TIME, time_range_of_lines(text));
    gzip_add(&builder->compressed, text);
    builder->text_size += text.length;
    builder->points += points;
}

bool batch_builder_join(struct batch_builder *builder, const struct batch *batch,
                        struct span stored)
{
    if (!gzip_join(&builder->compressed, stored, batch->text_size))
        return false;
    if (builder->points == 0 || batch_origin(batch) == ORIGIN_OWN)
        builder->origin = batch_origin(batch);
    builder->text_size += batch->text_size;
    builder->points += batch->points;
    builder->in_sequence = builder->in_sequence || batch_is_in_sequence(batch);
    return true;
}

bool batch_builder_recompress(struct batch_builder *builder, line_sorter *sort)
{
    struct buf text = {0};
    struct buf sorted = {0};

    builder->recompressed = gzip_inflate(buf_span(&builder->compressed), builder->text_size, &text);
    if (builder->recompressed) {
        sort(buf_span(&text), &sorted);
        builder->compressed.length = 0;
        gzip_add_densely(&builder->compressed, buf_span(&sorted));
    }
    buf_free(&sorted);
    buf_free(&text);
    return builder->recompressed;
}

bool batch_is_recompressed(const struct batch *batch)
{
    return (batch->id & RECOMPRESSED_MASK) == 0;
}

bool batch_is_in_sequence(const struct batch *batch)
{
    return (batch->id & SEQUENCE_MASK) == 0;
}

enum batch_origin batch_origin(const struct batch *batch)
{
    for (enum batch_origin origin = ORIGIN_LOCAL; origin < ORIGIN_COUNT; origin++)
        if ((batch->id & ORIGIN_MASKS[origin]) == 0)
            return origin;
    return ORIGIN_OWN;
}

struct batch batch_builder_finish(const struct batch_builder *builder, int64_t time)
{
    const uint64_t marks = (builder->recompressed ? RECOMPRESSED_MASK : 0) |
                           (builder->in_sequence ? SEQUENCE_MASK : 0) |
                           ORIGIN_MASKS[builder->origin];

    return (struct batch){
        .time = MAX(time, 0),
        .id = (random_u64() | NOT_IN_SEQUENCE | NO_ORIGIN) & ~marks,
        .points = (uint32_t)builder->points,
        .text_size = (uint32_t)builder->text_size,
        .size = (uint32_t)builder->compressed.length,
        .crc = gzip_crc(buf_span(&builder->compressed)),
    };
}

void batch_builder_free(struct batch_builder *builder)
{
    buf_free(&builder->compressed);
    *builder = (struct batch_builder){0};
}

struct batch_name batch_name(const struct batch *batch)
{
    struct batch_name name;

    snprintf(name.text, sizeof name.text,
             "%019" PRId64 "-%016" PRIx64 "-%" PRIu32 "-%" PRIu32 "-%" PRIu32 "-%08" PRIx32 SUFFIX,
             batch->time, batch->id, batch->points, batch->text_size, batch->size, batch->crc);
    return name;
}

static bool parse_time(struct span *rest, int64_t *time)
{
    struct span digits;

    return span_next(rest, '-', &digits) && digits.length == TIME_DIGITS &&
           span_to_i64(digits, time);
}

static bool parse_count(struct span *rest, uint32_t *count)
{
    struct span digits;
    uint64_t value = 0;

    if (!span_next(rest, '-', &digits) || !span_to_u64(digits, &value))
        return false;
    *count = (uint32_t)value;
    return digits.data[0] != '0' && value <= BATCH_SIZE_LIMIT;
}

static bool read_hex(struct span digits, size_t length, uint64_t *value)
{
    static const char HEX[] = "0123456789abcdef";

    *value = 0;
    for (size_t i = 0; i < digits.length; i++) {
        const char *digit = strchr(HEX, digits.data[i]);
        if (digit == NULL)
            return false;
        *value = *value << 4 | (uint64_t)(digit - HEX);
    }
    return digits.length == length;
}

bool batch_parse_name(const char *name, struct batch *batch)
{
    struct span rest = span_of(name);
    struct span id;
    uint64_t crc = 0;

    if (!span_strip_suffix(&rest, SUFFIX) || !parse_time(&rest, &batch->time) ||
        !span_next(&rest, '-', &id) || !read_hex(id, ID_DIGITS, &batch->id) ||
        !parse_count(&rest, &batch->points) || !parse_count(&rest, &batch->text_size) ||
        !parse_count(&rest, &batch->size) || !read_hex(rest, CRC_DIGITS, &crc))
        return false;
    batch->crc = (uint32_t)crc;
    return true;
}

const char *batch_damage(const struct batch *batch, struct span stored)
{
    if (stored.length == 0)
        return "the file is empty";
    if (stored.length != batch->size)
        return stored.length < batch->size ? "the file is truncated" : "the file is too long";
    return gzip_crc(stored) != batch->crc ? "the file's checksum is wrong" : NULL;
}

int batch_compare(const void *left, const void *right)
{
    const struct batch *one = left;
    const struct batch *other = right;

    if (one->time != other->time)
        return one->time < other->time ? -1 : 1;
    if (one->id != other->id)
        return one->id < other->id ? -1 : 1;
    return memcmp(one, other, sizeof *one);
}

void batch_list_add(struct batch_list *list, const struct batch *batch)
{
    list->items = xgrow(list->items, list->count, &list->capacity, sizeof *list->items);
    list->items[list->count++] = *batch;
}

void batch_list_free(struct batch_list *list)
{
    free(list->items);
    *list = (struct batch_list){0};
}
