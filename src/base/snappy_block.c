#include "base/snappy_block.h"

#include <dlfcn.h>
#include <errno.h>
#include <snappy-c.h>

#include "base/log.h"

/* The packages name this dependency themselves, since no tool finds it in the program. */
#define LIBRARY "libsnappy.so.1"

static struct {
    bool is_loaded;
    __typeof__(snappy_max_compressed_length) *max_compressed_length;
    __typeof__(snappy_compress) *compress;
    __typeof__(snappy_uncompressed_length) *uncompressed_length;
    __typeof__(snappy_uncompress) *uncompress;
} snappy;

#define RESOLVE(library, name) ((snappy.name = dlsym(library, "snappy_" #name)) != NULL)

bool snappy_block_prepare(struct error *error)
{
    if (snappy.is_loaded)
        return true;
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    snappy.is_loaded = library != NULL && RESOLVE(library, max_compressed_length) &&
                       RESOLVE(library, compress) && RESOLVE(library, uncompressed_length) &&
                       RESOLVE(library, uncompress);
    return snappy.is_loaded || fail(error, "remote write needs the Snappy library: %s", dlerror());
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
