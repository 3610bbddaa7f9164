/* The errors that ext4 and btrfs record in sysfs. */
#pragma once

#include "collectors/linux/host/mounts.h"

struct fs_errors {
    double count;        /* across mounts; NAN if this type of file system keeps none */
    bool stopped_writes; /* one of them has, although the mount table may still say "rw" */
};

/* What is kept between samples for one ext4 file system. Times are in seconds since 1970. */
struct ext4_watch {
    double mounted_after; /* the caller sets it if the mount is new, and zeroes all the rest */
    double stop_time;     /* of the latest error that was seen to stop writes */
    double commits;       /* of its journal, when that error was first seen */
    uint64_t journal_pid;
    uint64_t directory_inode; /* of its directory in sysfs */
};

/* Reads a file system's errors. */
struct fs_errors fs_errors_read(struct kernel_reader *reader, const struct mount *mount,
                                struct ext4_watch *watch);
