#include "archive/format/segment_writer.h"

#include <endian.h>
#include <unistd.h>

#include "archive/format/minute.h"
#include "base/codec/gzip.h"

#define WRITE_SIZE (64 * KIB)

static void write_out(struct segment_writer *writer)
{
    fs_call_begin();
    if (writer->failure == 0 && !file_write_fd(writer->fd, buf_span(&writer->unwritten)))
        writer->failure = errno;
    fs_call_end();
    writer->size += writer->unwritten.length;
    writer->unwritten.length = 0;
}

static size_t shape_number(struct segment_writer *writer, const struct shape *shape)
{
    if (shape->index >= writer->shape_capacity) {
        const size_t capacity = 2 * shape->index + 1;
        writer->shape_numbers = xrealloc(writer->shape_numbers, capacity, sizeof(size_t));
        while (writer->shape_capacity < capacity)
            writer->shape_numbers[writer->shape_capacity++] = 0;
    }
    if (writer->shape_numbers[shape->index] == 0) {
        writer->shape_numbers[shape->index] = ++writer->shape_count;
        pack_bytes(&writer->shapes, (struct span){shape->text, shape->length});
    }
    return writer->shape_numbers[shape->index] - 1;
}

static void write_block(struct segment_writer *writer, struct block_builder *builder)
{
    const struct time_range range = {builder->times[0], builder->times[builder->rows - 1]};

    if (writer->block_count++ == 0) {
        buf_add_text(&writer->unwritten, SEGMENT_HEADER);
        writer->range = range;
    }
    writer->range = time_range_union(writer->range, range);
    writer->series_blocks++;
    pack_unsigned(&writer->blocks, shape_number(writer, builder->shape));
    pack_unsigned(&writer->blocks, builder->rows);
    pack_signed(&writer->blocks, wrapping_difference(range.first, writer->previous_first));
    pack_unsigned(&writer->blocks, (uint64_t)wrapping_difference(range.last, range.first));
    writer->previous_first = range.first;

    const size_t start = writer->unwritten.length;
    block_pack(builder, &writer->unwritten);
    const struct span packed = span_after(buf_span(&writer->unwritten), start);
    pack_unsigned(&writer->blocks, packed.length);
    pack_unsigned(&writer->blocks, gzip_crc(packed));
    if (writer->unwritten.length >= WRITE_SIZE)
        write_out(writer);
}

static void write_open_blocks(struct segment_writer *writer)
{
    for (size_t i = 0; i < writer->open_count; i++)
        write_block(writer, writer->open[i]);
    writer->open_count = 0;
    writer->latest = NULL;
}

static struct block_builder *builder_for(struct segment_writer *writer, const struct shape *shape)
{
    for (size_t i = 0; i < writer->open_count; i++)
        if (writer->open[i]->shape == shape)
            return writer->open[i];
    if (writer->open_count == OPEN_BLOCK_LIMIT)
        write_open_blocks(writer);
    struct block_builder **builder = &writer->open[writer->open_count++];
    if (*builder == NULL)
        *builder = xcalloc(1, sizeof **builder);
    (*builder)->tier = writer->tier;
    (*builder)->shape = shape;
    return *builder;
}

static bool ends_at(const struct block_builder *builder, int64_t time)
{
    return builder != NULL && builder->rows > 0 && builder->times[builder->rows - 1] == time;
}

static bool repeats(const struct block_builder *latest, const struct archive_row *row)
{
    const struct field_value *values = block_last_values(latest);
    bool same = latest->shape == row->shape;

    for (size_t i = 0; same && i < row->shape->count; i++)
        same = value_equal(&values[i], &row->values[i]);
    return same;
}

bool segment_add(struct segment_writer *writer, const struct archive_row *row)
{
    struct archive_row added = *row;

    if (writer->tier == TIER_SECONDS) {
        const struct block_builder *latest = writer->latest;
        const bool has_same_time = ends_at(latest, row->time);
        if (has_same_time && repeats(latest, row))
            return false;
        added.order = has_same_time ? latest->orders[latest->rows - 1] + 1 : 0;
    }
    struct block_builder *builder = builder_for(writer, row->shape);

    writer->latest = builder;
    if (writer->tier == TIER_MINUTES && ends_at(builder, row->time)) {
        minute_combine(builder, row->values);
        return true;
    }
    if (block_is_full(builder))
        write_block(writer, builder);
    block_add(builder, &added);
    return true;
}

void segment_end_series(struct segment_writer *writer, struct span key)
{
    write_open_blocks(writer);
    if (writer->series_blocks == 0)
        return;
    pack_bytes(&writer->series, key);
    pack_unsigned(&writer->series, writer->series_blocks);
    buf_add_span(&writer->series, buf_span(&writer->blocks));
    writer->series_count++;
    writer->series_blocks = 0;
    writer->blocks.length = 0;
}

bool segment_finish(struct segment_writer *writer)
{
    struct buf index = {0};
    struct buf stored = {0};

    pack_unsigned(&index, writer->tier);
    pack_unsigned(&index, writer->shape_count);
    buf_add_span(&index, buf_span(&writer->shapes));
    pack_unsigned(&index, writer->series_count);
    pack_unsigned(&index, writer->block_count);
    buf_add_span(&index, buf_span(&writer->series));
    gzip_add(&stored, buf_span(&index));

    const struct segment_footer footer = {htole32((uint32_t)stored.length),
                                          htole32((uint32_t)index.length),
                                          htole32(gzip_crc(buf_span(&stored)))};
    buf_add_span(&writer->unwritten, buf_span(&stored));
    buf_add(&writer->unwritten, &footer, sizeof footer);
    if (index.length > SEGMENT_PART_LIMIT)
        writer->failure = EFBIG;
    buf_free(&stored);
    buf_free(&index);
    write_out(writer);

    fs_call_begin();
    if (writer->failure == 0 && fsync(writer->fd) != 0)
        writer->failure = errno;
    fs_call_end();
    errno = writer->failure;
    return writer->failure == 0;
}

void segment_writer_free(struct segment_writer *writer)
{
    for (size_t i = 0; i < OPEN_BLOCK_LIMIT && writer->open[i] != NULL; i++) {
        block_builder_free(writer->open[i]);
        free(writer->open[i]);
    }
    free(writer->shape_numbers);
    buf_free(&writer->unwritten);
    buf_free(&writer->shapes);
    buf_free(&writer->series);
    buf_free(&writer->blocks);
}
