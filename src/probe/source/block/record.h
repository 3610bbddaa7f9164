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
    BLOCK_OTHER, /* not reported */
};

/* Who submitted an operation. It is zeroed if that is not known. */
struct block_owner {
    __u64 cgroup; /* the inode of its folder in the version 2 hierarchy */
    __u32 pid;
    char comm[BLOCK_COMM_SIZE];
};

/* One completed operation. Its times are monotonic. */
struct block_record {
    __u64 started;
    __u64 ended;
    __u32 size;
    __u16 op;      /* an enum block_op */
    __u16 untimed; /* its end went unseen, and `ended` is when that was noticed */
    struct block_owner owner;
    char device[BLOCK_DEVICE_SIZE];
};
