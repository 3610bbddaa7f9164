/*
 * What the BPF program and the agent share. It is compiled for both, so it has kernel types only.
 */
#pragma once

#include <linux/types.h>

enum {
    BLOCK_DEVICE_SIZE = 32, /* the kernel's DISK_NAME_LEN */
    BLOCK_COMM_SIZE = 16,   /* its TASK_COMM_LEN */
};

enum block_op {
    BLOCK_READ,
    BLOCK_WRITE,
    BLOCK_FLUSH,
    BLOCK_DISCARD,
    BLOCK_OTHER, /* the tracer reports none of these; the agent uses it for "unknown" */
};

/* Who submitted an operation. It is zeroed if that is not known. */
struct block_owner {
    __u64 cgroup; /* the inode of its directory in the version 2 hierarchy */
    __u32 pid;
    char comm[BLOCK_COMM_SIZE];
};

enum block_flag {
    BLOCK_FAILED = 1 << 0,
    BLOCK_END_UNSEEN = 1 << 1, /* it has no latency or outcome; `ended` is when it was reported */
    BLOCK_FORWARDED = 1 << 2,  /* a stacking driver submitted it, for a device above this one */
    BLOCK_REQUEST = 1 << 3,    /* its key is the address of a request, not of a bio */
    BLOCK_REQUEUED = 1 << 4,   /* it is waiting to be issued again */
};

/* One operation. Its times are monotonic. */
struct block_record {
    __u64 started;
    __u64 ended;
    __u32 size;
    __u16 op;    /* an enum block_op */
    __u16 flags; /* of enum block_flag */
    struct block_owner owner;
    char device[BLOCK_DEVICE_SIZE];
};
