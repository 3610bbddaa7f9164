/*
 * Runs in the kernel, and counts the reads and writes that each process submits to each device.
 *
 * Counts are exact. Timing costs more than counting, so of a busy process only some operations are
 * timed, and each of those stands for the ones between.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#define TYPED_ARGUMENTS
#include "probe/source/block/origin.bpf.h"
#include "tables.h"

struct sampled_bio {
    __u64 started;
    __u64 weight;
    struct process_key row;
    char device[BLOCK_DEVICE_SIZE]; /* for making its row again, if a sample has taken that */
};

struct sampled_set {
    __u64 keys[SET_SIZE];
    struct sampled_bio operations[SET_SIZE];
};

#define SET_BITS PROCESS_SET_BITS
#define SET_TYPE struct sampled_set
#include "in_flight.bpf.h"

/* A row's first operations are all timed, and then one in a number that no batch size divides. */
#define ALL_TIMED 1000
#define SAMPLE_STEP 17

/* Operations for which `rows` had no room. */
__u64 overflows;

/* The collector empties it at each sample. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PROCESS_ROW_LIMIT);
    __type(key, struct process_key);
    __type(value, struct process_counts);
} rows SEC(".maps");

/* The process that last changed the file whose pages this bio writes back, or NULL. */
static __always_inline const struct io_origin *find_writer(struct bio *bio)
{
    return find_origin(BPF_CORE_READ(bio, bi_io_vec, bv_page, mapping));
}

static __always_inline void find_owner(struct process_key *key, struct bio *bio,
                                       struct gendisk *disk, enum block_op op)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const bool in_kernel_thread = (task->flags & PF_KTHREAD) != 0;
    const bool is_clone = bio->bi_max_vecs == 0;
    const struct io_origin *writer = NULL;
    struct io_origin *origin = NULL;

    if ((task->flags & PF_WQ_WORKER) != 0 && op == BLOCK_WRITE && !is_clone)
        writer = find_writer(bio);
    /* Only within a stack of devices can a thread be submitting for a process. */
    if (!takes_requests(disk) || (in_kernel_thread && is_clone))
        origin = record_origin(bio, disk, op);
    if (writer != NULL && origin != NULL)
        origin->owner = writer->owner;

    const struct io_origin *known = origin != NULL ? origin : writer;
    if (known != NULL) {
        key->cgroup = known->owner.cgroup;
        __builtin_memcpy(key->comm, known->owner.comm, sizeof key->comm);
    } else {
        key->cgroup = cgroup_of(bio, in_kernel_thread);
        __builtin_memcpy(key->comm, __builtin_assume_aligned(task->group_leader->comm, 8),
                         sizeof key->comm);
    }
}

static __always_inline struct process_counts *require_row(const struct process_key *key,
                                                          struct gendisk *disk)
{
    struct process_counts *row = bpf_map_lookup_elem(&rows, key);

    if (row != NULL)
        return row;
    struct process_counts empty = {.began = bpf_ktime_get_ns()};
    BPF_CORE_READ_STR_INTO(&empty.device, disk, disk_name);
    bpf_map_update_elem(&rows, key, &empty, BPF_NOEXIST);
    return bpf_map_lookup_elem(&rows, key);
}

/* A bio's time counts in the interval in which it ends, even if its process submits no more. */
static __always_inline struct process_counts *require_row_at_end(const struct sampled_bio *bio)
{
    struct process_counts *row = bpf_map_lookup_elem(&rows, &bio->row);

    if (row != NULL)
        return row;
    struct process_counts empty = {.began = bio->started};
    __builtin_memcpy(empty.device, bio->device, sizeof empty.device);
    bpf_map_update_elem(&rows, &bio->row, &empty, BPF_NOEXIST);
    return bpf_map_lookup_elem(&rows, &bio->row);
}

static __always_inline void begin(struct sampled_set *set, __u64 key, const struct process_key *row,
                                  const struct process_counts *counts, __u64 weight)
{
    const __u64 now = bpf_ktime_get_ns();
    const __u32 place = take_place(set, key);

    if (place >= NOWHERE) {
        /* Nothing else removes a bio whose end was missed, and whose address is not used again. */
        free_place(set, bpf_get_prandom_u32() % SET_SIZE);
        return;
    }
    struct sampled_bio *bio = &set->operations[place];
    bio->started = now;
    bio->weight = weight;
    bio->row = *row;
    __builtin_memcpy(bio->device, __builtin_assume_aligned(counts->device, 8), sizeof bio->device);
}

/* It is not static, so that the verifier checks it once, and not for each turn of a loop. */
__noinline int end_bio(__u64 key)
{
    struct sampled_set *set = set_of(key);
    const __u32 place = set != NULL ? place_of(set, key) : NOWHERE;

    if (place >= NOWHERE)
        return 0;
    const struct sampled_bio bio = set->operations[place];
    free_place(set, place);
    struct process_counts *row = bio.started != 0 ? require_row_at_end(&bio) : NULL;
    if (row != NULL) {
        __sync_fetch_and_add(&row->timed, bio.weight);
        __sync_fetch_and_add(&row->time, bio.weight * (bpf_ktime_get_ns() - bio.started));
    }
    return 0;
}

/* Programs are attached in this order. Ends come first, so that none is missed. */

SEC("tp_btf/block_rq_complete")
int sp_io_complete(const __u64 *arguments)
{
    struct request *request = (void *)arguments[0];

    FOR_EACH_ENDING_BIO(request, (__u32)arguments[2], end_bio(key_of(bio)));
    return 0;
}

SEC("tp_btf/block_bio_complete")
int sp_io_bio_end(const __u64 *arguments)
{
    struct bio *bio = (void *)arguments[1];

    if (ends_here((void *)arguments[0], bio))
        end_bio(key_of(bio));
    return 0;
}

/*
 * A write into the page cache reaches the device from a kernel thread, perhaps after its process
 * has exited. So that process is noted under the file. Before Linux 5.16 this is
 * writeback_dirty_page.
 */
SEC("tp_btf/writeback_dirty_folio")
int sp_io_dirty(const __u64 *arguments)
{
    struct task_struct *task = bpf_get_current_task_btf();
    void *mapping = (void *)arguments[1];

    if ((task->flags & PF_KTHREAD) != 0 || mapping == NULL)
        return 0;
    struct io_origin *origin = require_origin(mapping, find_origin(mapping));
    if (origin != NULL && origin->owner.pid != bpf_get_current_pid_tgid() >> 32) {
        name_owner(&origin->owner, task);
        origin->owner.cgroup = bpf_get_current_cgroup_id();
    }
    return 0;
}

SEC("tp_btf/block_bio_queue")
int sp_io_bio(const __u64 *arguments)
{
    struct bio *bio = (void *)arguments[0];
    struct gendisk *disk = disk_of_bio(bio);
    struct sampled_set *set = set_of(key_of(bio));
    const __u32 size = bio->bi_iter.bi_size;
    const enum block_op op = timed_op_of(bio->bi_opf, size);
    struct process_key key = {.device = number_of(disk)};

    if (set == NULL)
        return 0;
    forget(set, key_of(bio));
    if (op != BLOCK_READ && op != BLOCK_WRITE)
        return 0;
    find_owner(&key, bio, disk, op);
    struct process_counts *row = require_row(&key, disk);
    if (row == NULL) {
        __sync_fetch_and_add(&overflows, 1);
        return 0;
    }
    const __u64 earlier = __sync_fetch_and_add(&row->operations[op], 1);
    __sync_fetch_and_add(&row->bytes[op], size);
    if (earlier < ALL_TIMED || earlier % SAMPLE_STEP == 0)
        begin(set, key_of(bio), &key, row, earlier < ALL_TIMED ? 1 : SAMPLE_STEP);
    return 0;
}
