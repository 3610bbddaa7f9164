#include "base/codec/gzip.h"

#include <endian.h>
#include <errno.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <limits.h>
#include <zlib.h>

#include "base/log.h"

/* RFC 1952: deflate, no time, an unknown system, and an extra field with the empty subfield "SP".
 */
static const unsigned char HEADER[] = {0x1f, 0x8b, 8, 4, 0, 0, 0, 0, 0, 0xff, 4, 0, 'S', 'P', 0, 0};

/* RFC 1951: a stored block of no bytes that is marked as the last. */
static const unsigned char LAST_BLOCK[] = {1, 0, 0, 0xff, 0xff};

/* Little-endian in a member. */
struct gzip_trailer {
    uint32_t crc;
    uint32_t text_size;
};

#define ENDING_SIZE (sizeof LAST_BLOCK + sizeof(struct gzip_trailer))

/* Text that does not compress is stored, at 5 bytes for each 64 KiB. This is far above that. */
#define DEFLATE_BOUND(size) ((size) + (size) / 64 + KIB)

/* What follows the header of an empty stored block, from the next byte boundary. */
static const unsigned char NO_BYTES[] = {0, 0, 0xff, 0xff};

enum {
    FAST_LEVEL = 1,  /* of ISA-L */
    DENSE_LEVEL = 6, /* of libdeflate */
    BLOCK_HEADER_BITS = 3,
    SCRATCH_SIZE = 32768,
};

/* The bits of a z_stream's `data_type`, after inflate() with Z_BLOCK. */
enum {
    UNUSED_BIT_COUNT = 7,
    IN_LAST_BLOCK = 64,
    AT_BLOCK_END = 128,
};

/* Where a deflate block starts and ends in its stream, in bits. */
struct bit_range {
    size_t start;
    size_t end;
};

static struct gzip_trailer read_trailer(struct span member)
{
    struct gzip_trailer stored;

    memcpy(&stored, span_end(member) - sizeof stored, sizeof stored);
    return (struct gzip_trailer){le32toh(stored.crc), le32toh(stored.text_size)};
}

/* Leaves `member` ready for more pieces, and returns the trailer of the text that it has. */
static struct gzip_trailer remove_ending(struct buf *member)
{
    if (member->length == 0) {
        buf_add(member, HEADER, sizeof HEADER);
        return (struct gzip_trailer){0};
    }
    const struct gzip_trailer trailer = read_trailer(buf_span(member));
    member->length -= ENDING_SIZE;
    return trailer;
}

static void add_ending(struct buf *member, struct gzip_trailer trailer)
{
    const struct gzip_trailer stored = {htole32(trailer.crc), htole32(trailer.text_size)};

    buf_add(member, LAST_BLOCK, sizeof LAST_BLOCK);
    buf_add(member, &stored, sizeof stored);
}

static void add_fast_piece(struct buf *member, struct span text)
{
    /* Too large for a thread's stack, and not worth keeping between batches. */
    struct isal_zstream *stream = xrealloc(NULL, 1, sizeof *stream);
    const size_t bound = DEFLATE_BOUND(text.length);

    isal_deflate_stateless_init(stream);
    stream->level = FAST_LEVEL;
    stream->flush = FULL_FLUSH;
    stream->next_in = (uint8_t *)text.data;
    stream->avail_in = (uint32_t)text.length;
    stream->next_out = (uint8_t *)buf_room(member, bound);
    stream->avail_out = (uint32_t)bound;
    const int result = isal_deflate_stateless(stream);
    if (result != COMP_OK)
        log_fatal("cannot compress %zu bytes: ISA-L error %d", text.length, result);
    member->length += bound - stream->avail_out;
    free(stream);
}

/* Blocks have no length field, so the stream is inflated, and the text thrown away. */
static struct bit_range find_last_block(struct span deflated)
{
    unsigned char scratch[SCRATCH_SIZE];
    z_stream stream = {.next_in = (Bytef *)deflated.data, .avail_in = (uInt)deflated.length};
    struct bit_range block = {0};
    bool found = false;
    int result = inflateInit2(&stream, -MAX_WBITS);

    while (result == Z_OK && !found) {
        stream.next_out = scratch;
        stream.avail_out = sizeof scratch;
        result = inflate(&stream, Z_BLOCK);
        if ((stream.data_type & AT_BLOCK_END) == 0)
            continue;
        block.start = block.end;
        block.end = stream.total_in * CHAR_BIT - (size_t)(stream.data_type & UNUSED_BIT_COUNT);
        found = (stream.data_type & IN_LAST_BLOCK) != 0;
    }
    if (result != Z_OK || inflateEnd(&stream) != Z_OK)
        log_fatal("cannot inflate what was just compressed: zlib error %d", result);
    return block;
}

/*
 * libdeflate always finishes its stream. So the first bit of its last block, which marks that as
 * the last, is cleared, and an empty stored block pads the piece to a byte boundary. The header of
 * that block is three zero bits, for which the zeros that fill the last byte may do.
 */
static void add_dense_piece(struct buf *member, struct span text)
{
    struct libdeflate_compressor *compressor =
        check_alloc(libdeflate_alloc_compressor(DENSE_LEVEL));
    const size_t bound = libdeflate_deflate_compress_bound(compressor, text.length);
    char *piece = buf_room(member, bound);
    const size_t size =
        libdeflate_deflate_compress(compressor, text.data, text.length, piece, bound);
    const struct bit_range last = find_last_block((struct span){piece, size});

    libdeflate_free_compressor(compressor);
    ((uint8_t *)piece)[last.start / CHAR_BIT] ^= (uint8_t)(1U << last.start % CHAR_BIT);
    member->length += size;
    if (size * CHAR_BIT - last.end < BLOCK_HEADER_BITS)
        buf_add_char(member, 0);
    buf_add(member, NO_BYTES, sizeof NO_BYTES);
}

static void add_text(struct buf *member, struct span text,
                     void (*add_piece)(struct buf *member, struct span text))
{
    struct gzip_trailer trailer = remove_ending(member);

    if (text.length > 0)
        add_piece(member, text);
    trailer.crc = libdeflate_crc32(trailer.crc, text.data, text.length);
    trailer.text_size += (uint32_t)text.length;
    add_ending(member, trailer);
}

void gzip_add(struct buf *member, struct span text)
{
    add_text(member, text, add_fast_piece);
}

void gzip_add_densely(struct buf *member, struct span text)
{
    add_text(member, text, add_dense_piece);
}

/* The size shows that there is only one member: release 1.0 joined files by concatenating them. */
static bool has_own_form(struct span member, size_t text_size)
{
    return member.length >= sizeof HEADER + ENDING_SIZE &&
           memcmp(member.data, HEADER, sizeof HEADER) == 0 &&
           read_trailer(member).text_size == text_size;
}

static bool recompress(struct buf *member, struct span other, size_t text_size)
{
    struct buf text = {0};
    const bool ok = gzip_inflate(other, text_size, &text) && text.length == text_size;

    if (ok)
        gzip_add(member, buf_span(&text));
    buf_free(&text);
    return ok;
}

bool gzip_join(struct buf *member, struct span other, size_t text_size)
{
    if (!has_own_form(other, text_size))
        return recompress(member, other, text_size);

    const struct gzip_trailer added = read_trailer(other);
    struct gzip_trailer trailer = remove_ending(member);
    buf_add(member, other.data + sizeof HEADER, other.length - sizeof HEADER - ENDING_SIZE);
    trailer.crc = (uint32_t)crc32_combine(trailer.crc, added.crc, (z_off_t)added.text_size);
    trailer.text_size += added.text_size;
    add_ending(member, trailer);
    return true;
}

bool gzip_inflate(struct span compressed, size_t limit, struct buf *out)
{
    struct libdeflate_decompressor *decompressor = check_alloc(libdeflate_alloc_decompressor());
    enum libdeflate_result result = LIBDEFLATE_BAD_DATA;

    buf_room(out, limit);
    while (compressed.length > 0) {
        size_t taken = 0;
        size_t made = 0;
        result = libdeflate_gzip_decompress_ex(decompressor, compressed.data, compressed.length,
                                               out->data + out->length, limit, &taken, &made);
        if (result != LIBDEFLATE_SUCCESS)
            break;
        compressed = span_after(compressed, taken);
        out->length += made;
        limit -= made;
    }
    libdeflate_free_decompressor(decompressor);
    if (result != LIBDEFLATE_SUCCESS)
        errno = result == LIBDEFLATE_INSUFFICIENT_SPACE ? EFBIG : EBADMSG;
    return result == LIBDEFLATE_SUCCESS;
}

uint32_t gzip_crc(struct span bytes)
{
    return libdeflate_crc32(0, bytes.data, bytes.length);
}
