/*
 * How block devices lie on each other. Names are the kernel's, as /proc/diskstats prints them.
 *
 * An I/O is counted on each layer that it passes. A stacked device, such as an md array, passes it
 * to the devices in its `slaves` directory. With native NVMe multipath, a namespace such as nvme2n1
 * passes it to one of its hidden paths, such as nvme2c3n1, and no link in sysfs connects the two.
 */
#pragma once

#include "host/root.h"

/* The directory of a whole device, such as "sys/block/sda". The caller frees it. */
char *block_directory(const char *name);

/* Appends the names of all whole devices, including stacked ones and NVMe paths. */
void block_list_devices(struct root *root, struct strlist *names);

/* Whether a whole device of this name is there. */
bool block_is_whole(struct root *root, const char *name);

/* The whole device that this would be a partition of, going by its name. The caller frees it. */
char *block_partition_parent(const char *name);

/* The name in dev/ that a path leads to through any links, which the caller frees; or NULL. */
char *block_linked_device(struct root *root, const char *link);

/* Whether this is an md, DRBD, bcache or device-mapper device. */
bool block_is_stacked(const char *name);

/* The namespace that an NVMe path leads to, which the caller frees. NULL for any other device. */
char *nvme_path_head(const char *name);

/* Appends the devices or partitions that a whole device lies directly on. */
void block_list_lower(struct root *root, const char *name, struct strlist *names);

/* Appends the whole drives at the bottom of a device or partition, unless `drives` has them. */
void block_list_drives(struct root *root, const char *name, struct strlist *drives);
