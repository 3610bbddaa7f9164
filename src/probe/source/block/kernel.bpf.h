/*
 * The kernel's fields that the BPF program reads. libbpf finds their offsets in the running kernel
 * by name (CO-RE), so neither order nor omissions matter. It ignores a suffix that starts with ___.
 *
 * Each type that a read starts from must exist in every kernel. Otherwise libbpf searches the
 * modules for it, which fails without CAP_SYS_ADMIN.
 */
#pragma once

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "record.h"

/* The kernel lets only programs with a licence that fits the GPL read its memory. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Set before loading. */
const volatile __u32 zone_append_op = 0;
const volatile __u32 bio_traced_bit = 0; /* in a bio's flags from its submission until its end */

/*
 * Follows a chain of fields. A program whose arguments have types (tp_btf) defines TYPED_ARGUMENTS,
 * and loads them directly, which saves a call for each.
 */
#ifdef TYPED_ARGUMENTS
#define FOLLOW(start, first, second, third, ...) third
#define FOLLOW_ONE(start, first) (start)->first
#define FOLLOW_TWO(start, first, second) (start)->first->second
#define KERNEL_READ(...) FOLLOW(__VA_ARGS__, FOLLOW_TWO, FOLLOW_ONE, none)(__VA_ARGS__)
#else
#define KERNEL_READ BPF_CORE_READ
#endif

#define PF_WQ_WORKER 0x00000020
#define PF_KTHREAD 0x00200000
#define REQ_OP_MASK 0xff
#define BLK_STS_NOTSUPP 1
#define BLK_STS_AGAIN 12
#define MD_MAJOR 9
#define MINOR_BITS 20

enum mq_rq_state {
    MQ_RQ_IDLE,
};

/* Zone appends have been renumbered, so the agent looks that one up. */
enum {
    REQ_OP_READ,
    REQ_OP_WRITE,
    REQ_OP_FLUSH,
    REQ_OP_DISCARD,
    REQ_OP_SECURE_ERASE = 5,
    REQ_OP_WRITE_ZEROES = 9,
};

enum req_flag_bits {
    __REQ_PREFLUSH = 18,
    __REQ_RAHEAD,
};

/* A disk's partitions before Linux 5.11, in the layout that it had from 5.8 until it was removed.
 */
struct disk_part_tbl {
    void *rcu_head[2];
    int len;
    void *last_lookup;
    void *part[]; /* each a struct hd_struct */
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct task_struct {
    unsigned int flags;
    struct task_struct *group_leader;
    char comm[BLOCK_COMM_SIZE];
    struct bio_list *bio_list; /* not NULL while a driver is handling one of its bios */
};

struct rb_root {
    struct rb_node *rb_node;
};

struct kernfs_elem_dir {
    struct rb_root children;
};

struct kernfs_node {
    __u64 id;
    struct kernfs_elem_dir dir;
};

struct kobject {
    struct kernfs_node *sd;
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
    int major;
    int first_minor;
    char disk_name[BLOCK_DEVICE_SIZE];
    struct request_queue *queue;
    struct block_device *part0;
};

/* A partition before Linux 5.11. Read it only as the `part0` of a disk. */
struct hd_struct {
    __u64 start_sect;
    __u64 nr_sects;
    struct kobject *holder_dir;
};

struct gendisk___old {
    struct disk_part_tbl *part_tbl;
    struct hd_struct part0;
};

struct request_queue {
    const struct blk_mq_ops *mq_ops; /* NULL if the device takes bios, not requests */
    struct gendisk *disk;
};

struct block_device {
    struct gendisk *bd_disk;
    struct kobject *bd_holder_dir;
};

struct page {
    struct address_space *mapping;
};

struct bio_vec {
    struct page *bv_page;
};

struct bvec_iter {
    __u64 bi_sector;
    unsigned int bi_size;
};

struct bio {
    struct block_device *bi_bdev;
    struct bio *bi_next;
    unsigned int bi_opf;
    unsigned short bi_flags;
    __u8 bi_status;
    void *bi_private; /* of a split piece: its parent */
    struct bio_vec *bi_io_vec;
    unsigned short bi_max_vecs; /* 0 if it has no segments of its own */
    struct bvec_iter bi_iter;
    struct blkcg_gq *bi_blkg;
};

struct bio___old {
    struct gendisk *bi_disk;
};

struct request {
    struct request_queue *q;
    struct blk_mq_hw_ctx *mq_hctx; /* NULL once it is freed */
    enum mq_rq_state state;
    unsigned int cmd_flags;
    unsigned int __data_len;
    __u64 start_time_ns; /* when it was made; 0 if the device keeps no statistics */
    struct {
        int counter;
    } ref; /* 0 once it is freed */
    struct bio *bio;
};

struct request___old {
    struct gendisk *rq_disk;
};

#pragma clang attribute pop

static __always_inline struct gendisk *disk_of_bio(struct bio *bio)
{
    struct bio___old *old = (void *)bio;

    if (bpf_core_field_exists(old->bi_disk))
        return KERNEL_READ(old, bi_disk);
    return KERNEL_READ(bio, bi_bdev, bd_disk);
}

static __always_inline struct gendisk *disk_of_request(struct request *request)
{
    struct request___old *old = (void *)request;

    if (bpf_core_field_exists(old->rq_disk))
        return KERNEL_READ(old, rq_disk);
    return KERNEL_READ(request, q, disk);
}

static __always_inline bool takes_requests(struct gendisk *disk)
{
    return KERNEL_READ(disk, queue, mq_ops) != NULL;
}

static __always_inline enum block_op op_of(unsigned int flags, unsigned int size)
{
    const unsigned int op = flags & REQ_OP_MASK;

    if (op == REQ_OP_READ)
        return BLOCK_READ;
    /* As a bio, a flush is an empty write. */
    if (op == REQ_OP_FLUSH || (op == REQ_OP_WRITE && size == 0))
        return BLOCK_FLUSH;
    if (op == REQ_OP_DISCARD || op == REQ_OP_SECURE_ERASE)
        return BLOCK_DISCARD;
    if (op == REQ_OP_WRITE || op == REQ_OP_WRITE_ZEROES || op == zone_append_op)
        return BLOCK_WRITE;
    return BLOCK_OTHER;
}

static __always_inline bool is_traced(struct bio *bio)
{
    return (KERNEL_READ(bio, bi_flags) >> bio_traced_bit & 1) != 0;
}
