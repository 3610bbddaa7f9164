/* The arithmetic on a block device's row of /proc/diskstats. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In the order of the columns after the name. Later kernels add more, which are not used. */
enum block_column {
    BLOCK_READS,
    BLOCK_READ_MERGES,
    BLOCK_READ_SECTORS,
    BLOCK_READ_MS,
    BLOCK_WRITES,
    BLOCK_WRITE_MERGES,
    BLOCK_WRITE_SECTORS,
    BLOCK_WRITE_MS,
    BLOCK_IN_FLIGHT,
    BLOCK_BUSY_MS,
    BLOCK_QUEUE_MS,
    BLOCK_COLUMN_COUNT,
};

struct block_counters {
    uint64_t column[BLOCK_COLUMN_COUNT];
};

struct block_rates {
    double reads, read_merges, read_bytes; /* per second */
    double writes, write_merges, write_bytes;
    double read_wait, write_wait, wait; /* milliseconds per operation */
    double queue_depth;
    double utilization; /* percent */
};

/* The rates between two readings. False if the device was reset or replaced between them. */
bool block_rates_between(const struct block_counters *before, const struct block_counters *after,
                         double elapsed, struct block_rates *rates);
