/* The errors that ext4 and btrfs record in sysfs. */
#pragma once

#include "collectors/linux/host/mounts.h"

struct fs_errors {
    double count;        /* across mounts; NAN if this type of file system keeps none */
    bool stopped_writes; /* one of them has, although the mount table may still say "rw" */
};

/*
 * Reads a file system's errors. The caller keeps `*stop_time` between samples, starting at 0. It is
 * the time of the latest error that was seen to stop writes.
 */
struct fs_errors fs_errors_read(struct kernel_reader *reader, const struct mount *mount,
                                double *stop_time);
