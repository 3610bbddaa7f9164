/*
 * The tables that the BPF programs fill and the collectors read. This is compiled for both, so it
 * has kernel types only. Times are monotonic, in nanoseconds.
 */
#pragma once

#include "probe/source/block/record.h"

enum {
    DIRECTION_COUNT = 2, /* BLOCK_READ and BLOCK_WRITE */
    DEVICE_MINOR_BITS = 20,
};

/*
 * Histograms. Each doubling of the time has 8 buckets, so the middle of one is within 1/17 of all
 * that it holds. That is so from 256 ns to 9 minutes; the last bucket takes whatever is longer.
 */

enum {
    BUCKET_COUNT = 256,
    BUCKET_STEP_BITS = 3,
    BUCKET_UNIT_BITS = 5, /* the narrowest is 32 ns wide */
};

static inline __attribute__((always_inline)) __u8 bucket_of(__u64 time)
{
    const __u64 units = time >> BUCKET_UNIT_BITS;
    __u64 shift = 0;

    /* BPF cannot count leading zeros. This finds the shift that leaves 4 bits, with no branch. */
    for (__u64 step = 16; step > 0; step /= 2)
        shift += (0 - (units >> BUCKET_STEP_BITS >> shift >> step)) >> 63 ? step : 0;
    const __u64 bucket = (shift << BUCKET_STEP_BITS) + (units >> shift);
    return bucket < BUCKET_COUNT ? (__u8)bucket : BUCKET_COUNT - 1;
}

/* The counts wrap around. */
struct time_histogram {
    __u32 counts[BUCKET_COUNT];
};

/* Operations in flight. An address chooses a set, and takes any free place there. */

enum {
    SET_SIZE = 8, /* the keys of a set fill one cache line */
    LATENCY_SET_BITS = 13,
    PROCESS_SET_BITS = 10,
};

enum timed_flag {
    TIMED_REQUEST = 1 << 0,   /* its key is the address of a request, not of a bio */
    TIMED_QUEUE = 1 << 1,     /* `queue_bucket` is known */
    TIMED_FAILED = 1 << 2,    /* a part of it has failed */
    TIMED_READAHEAD = 1 << 3, /* a stacking driver may refuse it, which is no error */
};

struct timed_operation {
    __u64 started; /* 0 while its place is being taken or given up */
    __u32 device;  /* the major number, and then DEVICE_MINOR_BITS of the minor */
    __u8 op;       /* an enum block_op */
    __u8 flags;    /* of enum timed_flag */
    __u8 queue_bucket;
};

struct timed_set {
    __u64 keys[SET_SIZE]; /* 0 marks a free place */
    struct timed_operation operations[SET_SIZE];
};

/* latencystat */

enum {
    LATENCY_DEVICE_LIMIT = 8192,
};

enum slow_class {
    OVER_10MS,
    OVER_100MS,
    OVER_1S,
    SLOW_CLASS_COUNT,
};

/* One device's running counts. */
struct device_counts {
    __u64 errors;
    __u64 untimed[DIRECTION_COUNT]; /* began before the program, or found no place */
    __u64 slow[SLOW_CLASS_COUNT];
    struct time_histogram service[DIRECTION_COUNT];
    struct time_histogram queue;
};

/* processstat */

enum {
    PROCESS_ROW_LIMIT = 8192,
};

struct process_key {
    __u64 cgroup; /* the inode of its directory in the version 2 hierarchy */
    char comm[BLOCK_COMM_SIZE];
    __u64 device;
};

/* What one process has submitted to one device, and what has ended, since the table was emptied. */
struct process_counts {
    __u64 operations[DIRECTION_COUNT];
    __u64 bytes[DIRECTION_COUNT];
    __u64 timed; /* how many operations `time` stands for */
    __u64 time;
    __u64 began;
    char device[BLOCK_DEVICE_SIZE];
};
