/* Takes the place of snappy_block.c in a build without Snappy. */
#include "base/codec/snappy_block.h"

#include "base/log.h"

#define ABSENT "this statspool was built without Snappy, which remote write needs"

bool snappy_block_prepare(struct error *error)
{
    return fail(error, ABSENT);
}

void snappy_block_compress(struct span bytes, struct buf *out)
{
    (void)bytes;
    (void)out;
    log_fatal(ABSENT);
}

int snappy_block_uncompress(struct span block, size_t limit, struct buf *out)
{
    (void)block;
    (void)limit;
    (void)out;
    log_fatal(ABSENT);
}
