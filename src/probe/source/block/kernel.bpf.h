/*
 * The kernel's fields that the BPF program reads. libbpf finds their offsets in the running kernel
 * by name (CO-RE), so neither order nor omissions matter. It ignores a suffix that starts with ___.
 */
#pragma once

#include "record.h"

#define PF_KTHREAD 0x00200000
#define REQ_OP_MASK 0xff

/* Zone appends have been renumbered, so libbpf looks that one up too. */
enum req_op {
    REQ_OP_READ,
    REQ_OP_WRITE,
    REQ_OP_FLUSH,
    REQ_OP_DISCARD,
    REQ_OP_SECURE_ERASE = 5,
    REQ_OP_ZONE_APPEND = 7,
    REQ_OP_WRITE_ZEROES = 9,
};

enum req_flag_bits {
    __REQ_PREFLUSH = 18,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct task_struct {
    unsigned int flags;
    struct task_struct *group_leader;
    char comm[BLOCK_COMM_SIZE];
};

struct kernfs_node {
    __u64 id;
};

struct cgroup_root {
    int hierarchy_id; /* 0 for version 2 */
};

struct cgroup {
    struct kernfs_node *kn;
    struct cgroup_root *root;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
};

struct blkcg {
    struct cgroup_subsys_state css;
};

struct blkcg_gq {
    struct blkcg *blkcg;
};

struct gendisk {
    char disk_name[BLOCK_DEVICE_SIZE];
    struct request_queue *queue;
};

struct request_queue {
    const struct blk_mq_ops *mq_ops; /* NULL if the device takes bios, not requests */
    struct gendisk *disk;
};

struct block_device {
    struct gendisk *bd_disk;
};

struct bvec_iter {
    unsigned int bi_size;
};

struct bio {
    struct block_device *bi_bdev;
    unsigned int bi_opf;
    struct bvec_iter bi_iter;
    struct blkcg_gq *bi_blkg;
};

struct bio___old {
    struct gendisk *bi_disk;
};

struct request {
    struct request_queue *q;
    unsigned int cmd_flags;
    unsigned int __data_len;
    struct bio *bio;
};

struct request___old {
    struct gendisk *rq_disk;
};

#pragma clang attribute pop
