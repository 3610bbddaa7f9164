/*
 * Runs in the kernel, and puts one record in a ring for each block operation that completes.
 *
 * A device with a request queue is timed from a request's issue to its completion. One without
 * (device-mapper, md, zram) is timed from a bio's submission to its end.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "kernel.bpf.h"

#define RING_SIZE (8 << 20)
#define IN_FLIGHT_LIMIT 65536

/* The kernel lets only programs with a licence that fits the GPL read its memory. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Set before loading, so that the verifier removes the branches that are not taken. */
const volatile __u64 sample = 1;
const volatile bool wants_owner = false;
const volatile bool queue_before_request = false;
const volatile bool queue_before_bio = false;

/* Operations for which the ring or the table had no room. */
__u64 losses;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_SIZE);
} ring SEC(".maps");

/* By the address of the request or bio. In both tables, what is never collected ages out. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, IN_FLIGHT_LIMIT);
    __type(key, void *);
    __type(value, struct block_record);
} flights SEC(".maps");

/*
 * By the address of a bio on its way to a request, which some other task may issue. A flush request
 * has no bio, so whoever last asked for one stands under the address of the disk.
 */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, IN_FLIGHT_LIMIT);
    __type(key, void *);
    __type(value, struct block_owner);
} owners SEC(".maps");

/* In C, the compiler would compute an index into the arguments, which the verifier refuses. */
static __always_inline void *argument_of(const __u64 *arguments, bool after_queue)
{
    void *argument;

    if (after_queue)
        asm volatile("%0 = *(u64 *)(%1 + 8)" : "=r"(argument) : "r"(arguments));
    else
        asm volatile("%0 = *(u64 *)(%1 + 0)" : "=r"(argument) : "r"(arguments));
    return argument;
}

static __always_inline struct gendisk *disk_of_bio(struct bio *bio)
{
    struct bio___old *old = (void *)bio;

    if (bpf_core_field_exists(old->bi_disk))
        return BPF_CORE_READ(old, bi_disk);
    return BPF_CORE_READ(bio, bi_bdev, bd_disk);
}

static __always_inline struct gendisk *disk_of_request(struct request *request)
{
    struct request___old *old = (void *)request;

    if (bpf_core_field_exists(old->rq_disk))
        return BPF_CORE_READ(old, rq_disk);
    return BPF_CORE_READ(request, q, disk);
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
    if (op == REQ_OP_WRITE || op == REQ_OP_WRITE_ZEROES)
        return BLOCK_WRITE;
    if (bpf_core_enum_value_exists(enum req_op, REQ_OP_ZONE_APPEND) &&
        op == bpf_core_enum_value(enum req_op, REQ_OP_ZONE_APPEND))
        return BLOCK_WRITE;
    return BLOCK_OTHER;
}

/* A kernel thread writes back for others, and under cgroup v2 its bios say for whom. */
static __always_inline __u64 cgroup_of(struct task_struct *task, struct bio *bio)
{
    if (bpf_core_field_exists(bio->bi_blkg) && (BPF_CORE_READ(task, flags) & PF_KTHREAD) != 0) {
        struct cgroup *charged = BPF_CORE_READ(bio, bi_blkg, blkcg, css.cgroup);
        if (charged != NULL && BPF_CORE_READ(charged, root, hierarchy_id) == 0)
            return BPF_CORE_READ(charged, kn, id);
    }
    return bpf_get_current_cgroup_id();
}

static __always_inline void identify(struct block_owner *owner, struct bio *bio)
{
    struct task_struct *task = (void *)bpf_get_current_task();

    owner->pid = (__u32)(bpf_get_current_pid_tgid() >> 32);
    owner->cgroup = cgroup_of(task, bio);
    BPF_CORE_READ_STR_INTO(&owner->comm, task, group_leader, comm);
}

static __always_inline void remember_owner(void *key, struct bio *bio)
{
    struct block_owner owner;

    __builtin_memset(&owner, 0, sizeof owner);
    identify(&owner, bio);
    bpf_map_update_elem(&owners, &key, &owner, BPF_ANY);
}

static __always_inline void recall_owner(void *key, struct block_owner *owner)
{
    const struct block_owner *known = bpf_map_lookup_elem(&owners, &key);

    if (known == NULL)
        return;
    *owner = *known;
    bpf_map_delete_elem(&owners, &key);
}

/* An end with no beginning is none of ours: an fsync makes one, and so does each split of a bio. */
static __always_inline void end(void *key, bool on_time)
{
    struct block_record *record = bpf_map_lookup_elem(&flights, &key);

    if (record == NULL)
        return;
    record->ended = bpf_ktime_get_ns();
    record->untimed = !on_time;
    /* The agent reads on a timer: waking it for each record would cost several times as much. */
    if (bpf_ringbuf_output(&ring, record, sizeof *record, BPF_RB_NO_WAKEUP) != 0)
        __sync_fetch_and_add(&losses, 1);
    bpf_map_delete_elem(&flights, &key);
}

/* Starts a record. False if the operation is not to be reported. */
static __always_inline bool describe(struct block_record *record, void *key, struct gendisk *disk,
                                     unsigned int flags, unsigned int size)
{
    /*
     * The kernel can leave out a completion, as often as once in a thousand. When the address comes
     * into use again, whatever had it has ended.
     */
    end(key, false);
    if (disk == NULL || (sample > 1 && bpf_get_prandom_u32() % sample != 0))
        return false;
    __builtin_memset(record, 0, sizeof *record);
    record->op = op_of(flags, size);
    record->size = size;
    BPF_CORE_READ_STR_INTO(&record->device, disk, disk_name);
    return record->op != BLOCK_OTHER;
}

static __always_inline void begin(void *key, struct block_record *record)
{
    record->started = bpf_ktime_get_ns();
    if (bpf_map_update_elem(&flights, &key, record, BPF_ANY) != 0)
        __sync_fetch_and_add(&losses, 1);
}

/* Programs are attached in this order. Ends come first, so that none is missed. */

SEC("raw_tp/block_rq_complete")
int sp_rq_complete(const __u64 *arguments)
{
    struct request *request = (void *)arguments[0];
    const unsigned int completed = (unsigned int)arguments[2];

    /* A driver may complete a request in parts. */
    if (completed >= BPF_CORE_READ(request, __data_len))
        end(request, true);
    return 0;
}

SEC("raw_tp/block_bio_complete")
int sp_bio_complete(const __u64 *arguments)
{
    end((void *)arguments[1], true);
    return 0;
}

/* The driver had no room. The request will be issued again, and needs its owner then. */
SEC("raw_tp/block_rq_requeue")
int sp_rq_requeue(const __u64 *arguments)
{
    struct request *request = argument_of(arguments, queue_before_request);
    const struct block_record *record = bpf_map_lookup_elem(&flights, &request);
    void *bio = BPF_CORE_READ(request, bio);

    if (record == NULL)
        return 0;
    if (wants_owner && bio != NULL)
        bpf_map_update_elem(&owners, &bio, &record->owner, BPF_ANY);
    bpf_map_delete_elem(&flights, &request);
    return 0;
}

/* The piece that is split off a large bio is never queued. */
SEC("raw_tp/block_split")
int sp_bio_split(const __u64 *arguments)
{
    struct bio *piece = argument_of(arguments, queue_before_bio);

    if (wants_owner)
        remember_owner(piece, piece);
    return 0;
}

SEC("raw_tp/block_bio_queue")
int sp_bio_queue(const __u64 *arguments)
{
    struct bio *bio = argument_of(arguments, queue_before_bio);
    struct gendisk *disk = disk_of_bio(bio);
    const unsigned int flags = BPF_CORE_READ(bio, bi_opf);
    struct block_record record;

    if (BPF_CORE_READ(disk, queue, mq_ops) == NULL) {
        if (!describe(&record, bio, disk, flags, BPF_CORE_READ(bio, bi_iter.bi_size)))
            return 0;
        if (wants_owner)
            identify(&record.owner, bio);
        begin(bio, &record);
    } else if (wants_owner) {
        remember_owner(bio, bio);
        if ((flags >> bpf_core_enum_value(enum req_flag_bits, __REQ_PREFLUSH) & 1) != 0)
            remember_owner(disk, bio);
    }
    return 0;
}

SEC("raw_tp/block_rq_issue")
int sp_rq_issue(const __u64 *arguments)
{
    struct request *request = argument_of(arguments, queue_before_request);
    struct gendisk *disk = disk_of_request(request);
    struct block_record record;

    if (!describe(&record, request, disk, BPF_CORE_READ(request, cmd_flags),
                  BPF_CORE_READ(request, __data_len)))
        return 0;
    if (wants_owner)
        recall_owner(record.op == BLOCK_FLUSH ? (void *)disk : BPF_CORE_READ(request, bio),
                     &record.owner);
    begin(request, &record);
    return 0;
}
