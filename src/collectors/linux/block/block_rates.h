/* The arithmetic on a block device's row of /proc/diskstats. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In the order of the columns after the name. Columns that a later kernel may add are not used. */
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
    BLOCK_DISCARDS, /* from Linux 4.18 */
    BLOCK_DISCARD_MERGES,
    BLOCK_DISCARD_SECTORS,
    BLOCK_DISCARD_MS,
    BLOCK_FLUSHES, /* from Linux 5.5 */
    BLOCK_FLUSH_MS,
    BLOCK_COLUMN_COUNT,
};

struct block_counters {
    uint64_t column[BLOCK_COLUMN_COUNT];
    size_t count; /* of the columns that the row has */
};

/* How much each counter rose, but for BLOCK_IN_FLIGHT, which is its last value. NAN if unknown. */
struct block_activity {
    double column[BLOCK_COLUMN_COUNT];
};

struct block_rates {
    double reads, read_merges, read_bytes; /* per second */
    double writes, write_merges, write_bytes;
    double discards, discard_bytes, flushes;
    double read_wait, write_wait, wait; /* milliseconds per operation */
    double in_flight;
    double queue_depth;
    double utilization; /* percent */
};

/* Whether some kernel prints rows with this many counters. */
bool block_counters_are_complete(const struct block_counters *counters);

/* Compares two readings `elapsed` seconds apart. False if the device was reset or replaced. */
bool block_activity_between(const struct block_counters *before, const struct block_counters *after,
                            double elapsed, struct block_activity *activity);

struct block_rates block_rates_of(const struct block_activity *activity, double elapsed);
