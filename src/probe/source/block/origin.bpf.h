/*
 * Follows an operation down a stack of devices, to answer two questions at each layer: who
 * submitted it, and has a layer above counted it already?
 *
 * A stacking driver (device-mapper, md, NVMe multipath) passes a bio on either as it is or as a
 * clone, often from a worker thread. Clones and split pieces share the original's array of data
 * segments, so the address of that array identifies the operation on every layer, and is the key of
 * the `origins` table. A bio with no data, such as a discard, has only its own address.
 *
 * Entries are never deleted. The kernel soon uses each address again, which overwrites its entry.
 */
#pragma once

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "kernel.bpf.h"

#define ORIGIN_LIMIT 65536
#define PARTITION_LIMIT 32

/* Set before loading. Finding the cgroup costs several reads, which most queries do not need. */
const volatile bool wants_cgroup = false;

struct io_origin {
    struct block_owner owner;
    struct gendisk *disk; /* where it was submitted; NULL once a driver has passed it on */
};

/* A flush request has no bio, so the last bio that asked for one is kept under its disk's address.
 */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, ORIGIN_LIMIT);
    __type(key, void *);
    __type(value, struct io_origin);
} origins SEC(".maps");

static __always_inline void *origin_key(struct bio *bio, enum block_op op)
{
    void *segments = op == BLOCK_READ || op == BLOCK_WRITE ? BPF_CORE_READ(bio, bi_io_vec) : NULL;

    return segments != NULL ? segments : bio;
}

static __always_inline struct io_origin *find_origin(void *key)
{
    return bpf_map_lookup_elem(&origins, &key);
}

/* Whether holders/ in sysfs lists a device that is stacked on this one. */
static __always_inline bool lists_a_holder(struct kobject *holders)
{
    return BPF_CORE_READ(holders, sd, dir.children.rb_node) != NULL;
}

static __always_inline bool disk_has_holder(struct gendisk *disk)
{
    struct gendisk___old *old = (void *)disk;

    if (bpf_core_field_exists(old->part0.holder_dir))
        return lists_a_holder(BPF_CORE_READ(old, part0.holder_dir));
    return lists_a_holder(BPF_CORE_READ(disk, part0, bd_holder_dir));
}

/* Before Linux 5.11, only its sector tells which partition a bio was for. */
static __always_inline bool old_partition_has_holder(struct gendisk___old *disk, __u64 sector)
{
    struct disk_part_tbl *table = BPF_CORE_READ(disk, part_tbl);
    int count = 0;

    bpf_probe_read_kernel(&count, sizeof count, &table->len);
    for (int i = 1; i < PARTITION_LIMIT && i < count; i++) {
        char *partition = NULL;
        bpf_probe_read_kernel(&partition, sizeof partition, &table->part[i]);
        /* The address that a disk would have if this partition were its `part0`. */
        struct gendisk___old *base =
            (void *)(partition - __builtin_preserve_field_info(disk->part0, BPF_FIELD_BYTE_OFFSET));
        if (sector - BPF_CORE_READ(base, part0.start_sect) < BPF_CORE_READ(base, part0.nr_sects))
            return lists_a_holder(BPF_CORE_READ(base, part0.holder_dir));
    }
    return false;
}

/* Whether the disk or partition that a bio is for has another device stacked on it. */
static __always_inline bool target_has_holder(struct bio *bio, struct gendisk *disk)
{
    struct gendisk___old *old = (void *)disk;

    if (bpf_core_field_exists(bio->bi_bdev))
        return lists_a_holder(BPF_CORE_READ(bio, bi_bdev, bd_holder_dir));
    if (disk_has_holder(disk))
        return true;
    return bpf_core_field_exists(old->part0.holder_dir) &&
           old_partition_has_holder(old, BPF_CORE_READ(bio, bi_iter.bi_sector));
}

/* A kernel thread writes back for others, and under cgroup v2 its bios say for whom. */
static __always_inline __u64 cgroup_of(struct bio *bio, bool in_kernel_thread)
{
    if (bpf_core_field_exists(bio->bi_blkg) && in_kernel_thread) {
        struct cgroup *charged = BPF_CORE_READ(bio, bi_blkg, blkcg, css.cgroup);
        if (charged != NULL && BPF_CORE_READ(charged, root, hierarchy_id) == 0)
            return BPF_CORE_READ(charged, kn, id);
    }
    return bpf_get_current_cgroup_id();
}

/* Sets `owner` to the current task, apart from its cgroup. */
static __always_inline void name_owner(struct block_owner *owner, struct task_struct *task)
{
    owner->pid = (__u32)(bpf_get_current_pid_tgid() >> 32);
    BPF_CORE_READ_INTO(&owner->comm, task, group_leader, comm);
}

/* The entry under `key`, which is made if there is none. NULL if there is no room. */
static __always_inline struct io_origin *require_origin(void *key, struct io_origin *found)
{
    struct io_origin empty;

    if (found != NULL)
        return found;
    __builtin_memset(&empty, 0, sizeof empty);
    bpf_map_update_elem(&origins, &key, &empty, BPF_ANY);
    return find_origin(key);
}

/* Records the origin of a bio that the current task is submitting. NULL if there is no room. */
static __always_inline struct io_origin *record_origin(struct bio *bio, struct gendisk *disk,
                                                       enum block_op op)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    const bool in_kernel_thread = (BPF_CORE_READ(task, flags) & PF_KTHREAD) != 0;
    const bool is_clone = BPF_CORE_READ(bio, bi_max_vecs) == 0;
    /*
     * A device under a stack gets its I/O from the driver: as a clone, from a worker, or from
     * within the submission of another bio. A process that reads such a device directly does none
     * of these.
     */
    const bool forwarded =
        (is_clone || in_kernel_thread || BPF_CORE_READ(task, bio_list) != NULL) &&
        target_has_holder(bio, disk);
    void *key = origin_key(bio, op);
    struct io_origin *origin = find_origin(key);
    const bool keeps_owner = origin != NULL && forwarded && is_clone && key != bio;

    origin = require_origin(key, origin);
    if (origin == NULL)
        return NULL;
    origin->disk = forwarded ? NULL : disk;
    if (keeps_owner)
        return origin;
    name_owner(&origin->owner, task);
    if (wants_cgroup)
        origin->owner.cgroup = cgroup_of(bio, in_kernel_thread);
    return origin;
}

static __always_inline void copy_origin(void *key, const struct io_origin *origin)
{
    if (origin != NULL)
        bpf_map_update_elem(&origins, &key, origin, BPF_ANY);
}

/* Whether a request on `disk` carries an operation that was submitted to a device above it. */
static __always_inline bool is_forwarded_request(const struct io_origin *origin,
                                                 struct gendisk *disk, enum block_op op)
{
    /* dm-multipath clones whole requests, and the kernel adds flushes of its own. */
    if (origin == NULL)
        return op == BLOCK_FLUSH || disk_has_holder(disk);
    struct gendisk *submitted_to = origin->disk;
    if (submitted_to == disk)
        return false;
    /* One buffer can also go to several drives with no stack, as btrfs's mirrors do. */
    return submitted_to == NULL || !takes_requests(submitted_to) || disk_has_holder(disk);
}
