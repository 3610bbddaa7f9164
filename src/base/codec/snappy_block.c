#include "base/codec/snappy_block.h"

#include <errno.h>
#include <snappy-c.h>

#include "base/log.h"
#include "base/process/library.h"

static struct {
    __typeof__(snappy_compress) *compress;
    __typeof__(snappy_max_compressed_length) *max_compressed_length;
    __typeof__(snappy_uncompress) *uncompress;
    __typeof__(snappy_uncompressed_length) *uncompressed_length;
} snappy;

static const struct library_function FUNCTIONS[] = {
    {"snappy_compress", &snappy.compress},
    {"snappy_max_compressed_length", &snappy.max_compressed_length},
    {"snappy_uncompress", &snappy.uncompress},
    {"snappy_uncompressed_length", &snappy.uncompressed_length},
    {0},
};

bool snappy_block_prepare(struct error *error)
{
    static struct library library = {"libsnappy.so.1", "remote write", FUNCTIONS};

    return library_load(&library, error);
}

void snappy_block_compress(struct span bytes, struct buf *out)
{
    size_t size = snappy.max_compressed_length(bytes.length);

    if (snappy.compress(bytes.data, bytes.length, buf_room(out, size), &size) != SNAPPY_OK)
        log_fatal("Snappy cannot compress %zu bytes", bytes.length);
    out->length += size;
}

int snappy_block_uncompress(struct span block, size_t limit, struct buf *out)
{
    size_t size = 0;

    if (snappy.uncompressed_length(block.data, block.length, &size) != SNAPPY_OK)
        return EBADMSG;
    if (size > limit)
        return EFBIG;
    if (snappy.uncompress(block.data, block.length, buf_room(out, size), &size) != SNAPPY_OK)
        return EBADMSG;
    out->length += size;
    return 0;
}
