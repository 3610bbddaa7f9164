#include "collectors/linux/block/storpool_disks.h"

#include <ctype.h>

/* sdc has sdc1; nvme0n1, which ends in a digit, has nvme0n1p1 but not nvme0n11. */
static bool is_on_drive(struct span device, const char *drive)
{
    uint64_t partition = 0;

    if (!span_strip_prefix(&device, "/dev/") || !span_strip_prefix(&device, drive))
        return false;
    if (device.length == 0)
        return true;
    return (!isdigit((unsigned char)device.data[-1]) || span_strip_prefix(&device, "p")) &&
           span_to_u64(device, &partition);
}

/*
 * A line is "DEVICE, diskId N, version V, ..." and ends in flags, one of which may be
 * "journal ...".
 */
static void add_id(struct span columns, struct buf *out)
{
    struct span id = {0};
    bool journal = false;
    uint64_t number = 0;

    for (struct span column, word; span_next(&columns, ',', &column);) {
        span_next_word(&column, &word);
        if (span_is(word, "diskId"))
            id = span_trim(column);
        journal = journal || span_is(word, "journal");
    }
    if (span_to_u64(id, &number))
        buf_format(out, "%s%s%.*s", out->length > 0 ? "|" : "", journal ? "j" : "", SPAN_ARGS(id));
}

void initdisk_add_ids(struct span listing, const char *drive, struct buf *out)
{
    for (struct span line, device; span_next(&listing, '\n', &line);)
        if (span_next(&line, ',', &device) && is_on_drive(span_trim(device), drive))
            add_id(line, out);
}
