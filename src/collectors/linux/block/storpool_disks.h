/* StorPool's disk ids, from the output of `storpool_initdisk --list`. */
#pragma once

#include "base/buf.h"

/*
 * Appends the ids of the StorPool disks on a whole drive or its partitions, with "|" between them.
 * A journal's id starts with "j".
 */
void initdisk_add_ids(struct span listing, const char *drive, struct buf *out);
