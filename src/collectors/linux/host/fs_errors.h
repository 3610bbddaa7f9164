/* The counts of errors that ext4 and btrfs keep in sysfs. */
#pragma once

#include "collectors/linux/host/mounts.h"

/* The errors that a file system has recorded, across mounts. NAN if its type keeps no count. */
double fs_errors_read(struct kernel_reader *reader, const struct mount *mount);
