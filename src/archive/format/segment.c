#include "archive/format/segment.h"

#include <endian.h>
#include <unistd.h>

#include "base/codec/gzip.h"

#define HEADER_SIZE (sizeof SEGMENT_HEADER - 1)

/* Deflate never shrinks anything further, so a footer that says more is damaged. */
enum {
    BEST_COMPRESSION = 1032
};

/* Replaces the contents of `out`. */
static bool read_part(int fd, uint64_t offset, size_t size, struct buf *out, struct error *error)
{
    out->length = 0;
    fs_call_begin();
    const ssize_t got = pread(fd, buf_room(out, size), size, (off_t)offset);
    fs_call_end();
    if (got < 0)
        return fail_errno(error, "it cannot be read");
    out->length = (size_t)got;
    return out->length == size || fail(error, "the file is truncated");
}

/* Sets `*start` to where the index is stored, which is the end of the blocks. */
static bool inflate_index(struct segment *segment, struct buf *bytes, uint64_t *start,
                          struct error *error)
{
    struct segment_footer footer;
    struct stat status;

    if (fstat(segment->fd, &status) != 0)
        return fail_errno(error, "it cannot be read");
    if ((uint64_t)status.st_size < HEADER_SIZE + sizeof footer)
        return fail(error, "the file is truncated");
    const uint64_t end = (uint64_t)status.st_size - sizeof footer;
    if (!read_part(segment->fd, 0, HEADER_SIZE, bytes, error))
        return false;
    if (!span_is(buf_span(bytes), SEGMENT_HEADER))
        return fail(error, "it is not in version 1 of the archive's format");
    if (!read_part(segment->fd, end, sizeof footer, bytes, error))
        return false;
    memcpy(&footer, bytes->data, sizeof footer);

    const size_t size = le32toh(footer.index_size);
    const size_t inflated_size = le32toh(footer.inflated_size);
    if (size > MIN(end - HEADER_SIZE, SEGMENT_PART_LIMIT) ||
        inflated_size > MIN(size * BEST_COMPRESSION, SEGMENT_PART_LIMIT))
        return fail(error, "its end is missing or wrong");
    *start = end - size;
    return read_part(segment->fd, *start, size, bytes, error) &&
           ((gzip_crc(buf_span(bytes)) == le32toh(footer.crc) &&
             gzip_inflate(buf_span(bytes), inflated_size, &segment->index) &&
             segment->index.length == inflated_size) ||
            fail(error, "the checksum of its index is wrong"));
}

/* A count of things that each take at least a byte of what is left. */
static size_t unpack_count(struct unpacker *in)
{
    const uint64_t count = unpack_unsigned(in);

    in->failed |= count > in->rest.length;
    return in->failed ? 0 : count;
}

struct index_parser {
    struct unpacker in;
    const struct shape **shapes;
    size_t shape_count;
    int64_t first;   /* of the block before */
    uint64_t offset; /* of the next block */
};

static struct segment_block parse_block(struct index_parser *parser)
{
    struct unpacker *in = &parser->in;
    const uint64_t shape = unpack_unsigned(in);
    const uint64_t rows = unpack_unsigned(in);
    const int64_t first = wrapping_sum(parser->first, unpack_signed(in));
    const int64_t last = wrapping_sum(first, (int64_t)unpack_unsigned(in));
    const uint64_t size = unpack_unsigned(in);
    const uint32_t crc = (uint32_t)unpack_unsigned(in);

    in->failed |= shape >= parser->shape_count || rows == 0 || rows > BLOCK_ROW_LIMIT ||
                  last < first || size > SEGMENT_PART_LIMIT;
    if (in->failed)
        return (struct segment_block){0};
    parser->first = first;
    parser->offset += size;
    return (struct segment_block){parser->shapes[shape], {first, last},  parser->offset - size,
                                  (uint32_t)size,        (uint32_t)rows, crc};
}

static bool parse_index(struct segment *segment, struct shape_table *shapes, uint64_t blocks_end)
{
    struct index_parser parser = {{buf_span(&segment->index)}, .offset = HEADER_SIZE};
    struct unpacker *in = &parser.in;
    size_t parsed = 0;

    in->failed = unpack_unsigned(in) != segment->tier;
    parser.shape_count = unpack_count(in);
    parser.shapes = xcalloc(parser.shape_count, sizeof(struct shape *));
    for (size_t i = 0; i < parser.shape_count && !in->failed; i++) {
        parser.shapes[i] = shape_table_get(shapes, unpack_bytes(in));
        in->failed |= parser.shapes[i] == NULL;
    }
    segment->series_count = unpack_count(in);
    segment->block_count = unpack_count(in);
    segment->series = xcalloc(segment->series_count, sizeof *segment->series);
    segment->blocks = xcalloc(segment->block_count, sizeof *segment->blocks);
    for (size_t i = 0; i < segment->series_count && !in->failed; i++) {
        struct segment_series *series = &segment->series[i];
        series->key = unpack_bytes(in);
        series->count = unpack_count(in);
        series->blocks = &segment->blocks[parsed];
        in->failed |= series->key.length == 0 || series->count > segment->block_count - parsed;
        for (size_t block = 0; block < series->count && !in->failed; block++)
            segment->blocks[parsed++] = parse_block(&parser);
    }
    free(parser.shapes);
    return !in->failed && parsed == segment->block_count && parser.offset == blocks_end;
}

enum fetch_result segment_read_index(struct segment *segment, int fd, enum tier tier,
                                     struct shape_table *shapes, struct error *error)
{
    struct buf bytes = {0};
    uint64_t blocks_end = 0;

    *segment = (struct segment){.fd = fd, .tier = tier};
    const bool ok = inflate_index(segment, &bytes, &blocks_end, error) &&
                    (parse_index(segment, shapes, blocks_end) ||
                     fail(error, "its index does not fit its contents"));
    buf_free(&bytes);
    return ok ? FETCH_OK : FETCH_DAMAGED;
}

enum fetch_result segment_open(struct segment *segment, const struct spool *spool,
                               const struct archive_file *file, struct shape_table *shapes,
                               struct error *error)
{
    const int fd = fs_open(spool, archive_path(file).text, O_RDONLY, error);

    if (fd >= 0)
        return segment_read_index(segment, fd, file->tier, shapes, error);
    *segment = (struct segment){.fd = -1};
    return error->code == ENOENT ? FETCH_GONE : FETCH_FAILED;
}

struct block_rows *block_rows_new(const struct segment *segment, const struct segment_block *block)
{
    struct block_rows *rows = xcalloc(1, sizeof *rows);

    rows->segment = segment;
    rows->block = block;
    return rows;
}

static bool read_block(struct block_rows *rows, struct error *error)
{
    const struct segment_block *block = rows->block;
    struct buf *bytes = &rows->cursor.bytes;

    return read_part(rows->segment->fd, block->offset, block->size, bytes, error) &&
           ((gzip_crc(buf_span(bytes)) == block->crc &&
             block_open(&rows->cursor, rows->segment->tier, block->shape, block->rows)) ||
            fail(error, "the checksum of a block is wrong"));
}

bool block_rows_next(struct block_rows *rows, struct error *error)
{
    const int64_t before = rows->is_open ? rows->cursor.row.time : rows->block->range.first;

    rows->is_damaged = !rows->is_open && !read_block(rows, error);
    rows->is_open = !rows->is_damaged && block_next(&rows->cursor);
    if (rows->is_open && !time_range_has((struct time_range){before, rows->block->range.last},
                                         rows->cursor.row.time)) {
        error_set(error, 0, "the times of a block are out of order");
        rows->is_damaged = true;
        rows->is_open = false;
    }
    return rows->is_open;
}

void block_rows_free(struct block_rows *rows)
{
    block_close(&rows->cursor);
    free(rows);
}

void segment_close(struct segment *segment)
{
    file_close(&segment->fd);
    buf_free(&segment->index);
    free(segment->series);
    free(segment->blocks);
    *segment = (struct segment){.fd = -1};
}

enum fetch_result segment_verify(const struct spool *spool, const struct archive_file *file,
                                 struct error *error)
{
    struct shape_table shapes = {0};
    struct segment segment;
    enum fetch_result result = segment_open(&segment, spool, file, &shapes, error);

    for (size_t i = 0; result == FETCH_OK && i < segment.block_count; i++) {
        struct block_rows *rows = block_rows_new(&segment, &segment.blocks[i]);
        while (block_rows_next(rows, error))
            continue;
        result = rows->is_damaged ? FETCH_DAMAGED : FETCH_OK;
        block_rows_free(rows);
    }
    segment_close(&segment);
    shape_table_free(&shapes);
    return result;
}
