#include "base/gzip.h"

#include <errno.h>
#include <libdeflate.h>

/* Level 6 would save a fifth of the space for twice the CPU. */
enum {
    LEVEL = 1
};

void gzip_add(struct buf *out, struct span text)
{
    static struct libdeflate_compressor *compressor;

    if (compressor == NULL)
        compressor = check_alloc(libdeflate_alloc_compressor(LEVEL));
    const size_t bound = libdeflate_gzip_compress_bound(compressor, text.length);
    char *room = buf_room(out, bound);
    out->length += libdeflate_gzip_compress(compressor, text.data, text.length, room, bound);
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
