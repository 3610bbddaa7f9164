/*
 * What lies on what. Each end has the name that other measurements know it by: a mount point, a
 * volume as in iostat, osd.N, zpool:NAME, or else the kernel's name for a device or partition.
 */
#pragma once

#include "collectors/linux/host/mounts.h"
#include "host/volumes.h"

/* Two lists of one length, with no edge twice. A zeroed one is empty. */
struct edges {
    struct strlist upper;
    struct strlist lower;
};

/* Fills an empty list. An unchanged machine gives the same order each time. */
void edges_read(struct edges *edges, struct kernel_reader *reader, const struct mounts *mounts,
                const struct volumes *volumes);

bool edges_equal(const struct edges *left, const struct edges *right);

void edges_free(struct edges *edges);
