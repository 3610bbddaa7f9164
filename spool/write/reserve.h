/*
 * The reserve: a little space that the spool holds in a file of its own, and some inodes that it
 * holds as empty files. When another program fills the disk, writers take from the reserve, and the
 * janitor refills it with what delivery frees.
 */
#pragma once

#include "spool/spool.h"

#define RESERVE_FILE "reserve"
#define RESERVE_LIMIT (2 * MIB)

enum {
    RESERVE_INODES = 64
};

/* The reserve of a spool that may take `max_size` bytes, of which it is a part. */
uint64_t reserve_size(uint64_t max_size);

/* Brings the reserve as near to `size` as the disk allows. */
void reserve_fill(const struct spool *spool, uint64_t size);

/* After ENOSPC, frees `needed` bytes or a few inodes, from spool/kept.h or else from the reserve.
 */
bool reserve_release(const struct spool *spool, size_t needed);

/* Like fs_write, but takes from the reserve if the disk is full. */
bool reserve_write(const struct spool *spool, const char *path, struct span bytes,
                   struct error *error);
