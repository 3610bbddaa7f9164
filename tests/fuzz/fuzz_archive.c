/*
 * The archive's reader takes any bytes. Checksums would stop nearly every input, so this makes them
 * right: the first byte chooses whether the rest is a block, an index, or lines to be recorded.
 */
#include <endian.h>
#include <sys/mman.h>
#include <unistd.h>

#include "archive/intake.h"
#include "base/codec/gzip.h"
#include "fuzz.h"
#include "history/moment.h"

static void take_row(struct moment *moment, enum tier tier, struct block_cursor *cursor)
{
    (tier == TIER_SECONDS ? moment_add_row : moment_add_minute)(moment, span_of("m"),
                                                                block_read_values(cursor));
}

static void read_block(struct span input, enum tier tier)
{
    struct shape_table shapes = {0};
    struct block_cursor cursor = {0};
    struct moment moment = {0};

    buf_add_span(&cursor.bytes, input);
    if (block_open(&cursor, tier, shape_table_get(&shapes, span_of("fa\nsb\n")), 40))
        while (block_next(&cursor))
            take_row(&moment, tier, &cursor);
    moment_free(&moment);
    block_close(&cursor);
    shape_table_free(&shapes);
}

/* It closes the descriptor. */
static bool read_file(int fd, enum tier tier)
{
    struct shape_table shapes = {0};
    struct segment segment;
    struct moment moment = {0};
    struct error error;
    bool ok = segment_read_index(&segment, fd, tier, &shapes, &error) == FETCH_OK;

    for (size_t i = 0; ok && i < segment.block_count; i++) {
        struct block_rows *rows = block_rows_new(&segment, &segment.blocks[i]);
        while (block_rows_next(rows, &error))
            take_row(&moment, tier, &rows->cursor);
        ok = !rows->is_damaged;
        block_rows_free(rows);
    }
    moment_free(&moment);
    segment_close(&segment);
    shape_table_free(&shapes);
    return ok;
}

static void read_index(struct span input, enum tier tier)
{
    const int fd = memfd_create("segment", 0);
    struct buf stored = {0};

    gzip_add(&stored, input);
    const struct segment_footer footer = {htole32((uint32_t)stored.length),
                                          htole32((uint32_t)input.length),
                                          htole32(gzip_crc(buf_span(&stored)))};
    buf_add(&stored, &footer, sizeof footer);
    require(file_write_fd(fd, span_of(SEGMENT_HEADER "\1\1\1\1\1\1")) &&
            file_write_fd(fd, buf_span(&stored)));
    read_file(fd, tier);
    buf_free(&stored);
}

/* Whatever the recorder writes can be read, even if its lines were not valid. */
static void record_lines(struct span input, enum tier tier)
{
    struct intake intake = {&(struct strlist){(char *[]){"*", NULL}, 1}};
    struct segment_writer writer = {memfd_create("segment", 0), tier};
    struct segment_writer *writers[TIER_COUNT] = {0};

    writers[tier] = &writer;
    intake_add(&intake, input);
    intake_write(&intake, writers, 1);
    if (writer.series_count > 0)
        require(segment_finish(&writer) && read_file(dup(writer.fd), tier));
    close(writer.fd);
    segment_writer_free(&writer);
    intake_clear(&intake);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const READERS[])(struct span, enum tier) = {read_block, read_index, record_lines};

    if (size > 0)
        READERS[data[0] / TIER_COUNT % COUNT_OF(READERS)](
            (struct span){(const char *)data + 1, size - 1}, data[0] % TIER_COUNT);
    return 0;
}
