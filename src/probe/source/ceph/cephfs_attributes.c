/* The cephfs plugin: the file that an object "INODE.BLOCK" holds data of. */
#include "probe/source/ceph/osd.h"

/* Lower inodes are the MDS's own, such as its journal. */
#define FIRST_FILE_INODE (UINT64_C(1) << 40)

enum {
    BLOCK_DIGITS = 8
};

static enum lookup derive_inode(void *state, const struct event *event, struct datum *datum)
{
    const struct osd_detail *detail = event->detail;
    struct span name = detail->object;
    struct span block;
    uint64_t number = 0;
    bool has_files = false;

    (void)state;
    if (!op_parse_cut(&name, ".", &block) || block.length != BLOCK_DIGITS ||
        !span_to_hex(block, &number) || !span_to_hex(name, &number) || number < FIRST_FILE_INODE ||
        number > INT64_MAX)
        return LOOKUP_NONE;
    datum->number = (int64_t)number;
    /* Directories have objects of the same shape, in the metadata pool. */
    const enum lookup found =
        rados_names_pool_has_files(detail->names, detail->op.pool, event->urgent, &has_files);
    if (found == LOOKUP_PENDING)
        return LOOKUP_PENDING;
    return found == LOOKUP_NONE || has_files ? LOOKUP_FOUND : LOOKUP_NONE;
}

static const struct attribute ATTRIBUTES[] = {
    {"cephfs_ino", ATTRIBUTE_NUMBER, derive_inode},
    {0},
};

const struct plugin CEPHFS_PLUGIN = {ATTRIBUTES};
