/*
 * Runs in the kernel, and puts one record in a ring for each block operation that completes.
 *
 * A device with a request queue is timed from a request's issue to its completion. One without
 * (device-mapper, md, zram) is timed from a bio's submission to its end. In between, the record is
 * in the `in_flight` table, where the agent also looks for operations that are stuck.
 *
 * The kernel traces a bio's submission once and its end once, however many devices it visits. So
 * when a driver passes the same bio down (NVMe multipath, RAID 0), the upper device's operation
 * ends with the request that carries the bio, and a lower device without requests shows only as a
 * remap.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include "origin.bpf.h"

#define RING_SIZE (8 << 20)
#define IN_FLIGHT_LIMIT 65536
#define BIOS_PER_REQUEST_LIMIT 128

/* Set before loading, so that the verifier removes the branches that are not taken. */
const volatile __u64 sample = 1;
const volatile bool wants_every_layer = false;
const volatile bool queue_before_request = false;
const volatile bool queue_before_bio = false;

/* Operations for which the ring or the table had no room. */
__u64 losses;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_SIZE);
} ring SEC(".maps");

/* By the address of the request or bio. Not an LRU table, which would drop records uncounted. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, IN_FLIGHT_LIMIT);
    __type(key, void *);
    __type(value, struct block_record);
} in_flight SEC(".maps");

/*
 * An argument of a tracepoint that had the request queue as its first on older kernels. In C, the
 * compiler would compute an index into the arguments, which the verifier refuses.
 */
static __always_inline void *argument_of(const __u64 *arguments, bool after_queue, const int index)
{
    void *argument;

    if (after_queue)
        asm volatile("%0 = *(u64 *)(%1 + %2)"
                     : "=r"(argument)
                     : "r"(arguments), "i"(8 * index + 8));
    else
        asm volatile("%0 = *(u64 *)(%1 + %2)" : "=r"(argument) : "r"(arguments), "i"(8 * index));
    return argument;
}

static __always_inline bool asks_for_flush(unsigned int flags)
{
    return (flags >> bpf_core_enum_value(enum req_flag_bits, __REQ_PREFLUSH) & 1) != 0;
}

static __always_inline struct block_record *find_record(void *key)
{
    return bpf_map_lookup_elem(&in_flight, &key);
}

static __always_inline void output(struct block_record *record)
{
    if (!wants_every_layer && (record->flags & BLOCK_FORWARDED) != 0)
        return;
    record->ended = bpf_ktime_get_ns();
    /* The agent reads on a timer: waking it for each record would cost several times as much. */
    if (bpf_ringbuf_output(&ring, record, sizeof *record, BPF_RB_NO_WAKEUP) != 0)
        __sync_fetch_and_add(&losses, 1);
}

static __always_inline void end(void *key, struct block_record *record, __u16 flags)
{
    record->flags |= flags;
    output(record);
    bpf_map_delete_elem(&in_flight, &key);
}

/*
 * Ends an operation that is known to be over, although its completion was not traced. That happens
 * as often as once in a thousand. A requeued request has instead been merged into another.
 */
static __always_inline void end_unseen(void *key, struct block_record *record)
{
    if ((record->flags & BLOCK_REQUEUED) != 0)
        bpf_map_delete_elem(&in_flight, &key);
    else
        end(key, record, BLOCK_END_UNSEEN);
}

/* Starts a record. False if the operation is not to be reported. */
static __always_inline bool describe(struct block_record *record, struct gendisk *disk,
                                     enum block_op op, unsigned int size)
{
    if (disk == NULL || op == BLOCK_OTHER || (sample > 1 && bpf_get_prandom_u32() % sample != 0))
        return false;
    __builtin_memset(record, 0, sizeof *record);
    record->started = bpf_ktime_get_ns();
    record->op = op;
    record->size = size;
    BPF_CORE_READ_INTO(&record->device, disk, disk_name);
    return true;
}

static __always_inline void begin(void *key, struct block_record *record,
                                  const struct io_origin *origin)
{
    if (origin != NULL)
        record->owner = origin->owner;
    if (bpf_map_update_elem(&in_flight, &key, record, BPF_ANY) != 0)
        __sync_fetch_and_add(&losses, 1);
}

/* Ends the operations of upper devices whose bios were passed down into a request. */
static __always_inline void end_carried_bios(struct request *request, __u16 flags)
{
    struct bio *bio = BPF_CORE_READ(request, bio);

    for (int i = 0; i < BIOS_PER_REQUEST_LIMIT && bio != NULL; i++) {
        struct block_record *record = find_record(bio);
        if (record != NULL)
            end(bio, record, flags);
        bio = BPF_CORE_READ(bio, bi_next);
    }
}

/* Programs are attached in this order. Ends come first, so that none is missed. */

SEC("raw_tp/block_rq_complete")
int sp_rq_complete(const __u64 *arguments)
{
    struct request *request = (void *)arguments[0];
    const __u16 outcome = (__u32)arguments[1] != 0 ? BLOCK_FAILED : 0;
    const unsigned int completed = (unsigned int)arguments[2];
    struct block_record *record = find_record(request);

    /* A driver may complete a request in parts, and any of them can fail. */
    if (completed < BPF_CORE_READ(request, __data_len)) {
        if (record != NULL)
            record->flags |= outcome;
        return 0;
    }
    /* There is no record if SAMPLE skipped it, or for the empty request that an fsync ends with. */
    if (record == NULL || (record->flags & BLOCK_FORWARDED) != 0)
        end_carried_bios(request, outcome);
    if (record != NULL)
        end(request, record, outcome);
    return 0;
}

SEC("raw_tp/block_bio_complete")
int sp_bio_complete(const __u64 *arguments)
{
    struct request_queue *queue = (void *)arguments[0];
    struct bio *bio = (void *)arguments[1];
    struct block_record *record = find_record(bio);

    if (record == NULL)
        return 0;
    /* NVMe multipath traces the end early, with no status yet. The path's request will have it. */
    struct gendisk *disk = disk_of_bio(bio);
    if (queue != BPF_CORE_READ(disk, queue))
        return 0;
    const __u8 status = BPF_CORE_READ(bio, bi_status);
    /* A submitter that must not block has been told to try again, which is no operation. */
    if (status == BLK_STS_AGAIN)
        bpf_map_delete_elem(&in_flight, &bio);
    else
        end(bio, record, status != 0 ? BLOCK_FAILED : 0);
    return 0;
}

/* The driver has no room or no path. The request stays in flight until it is issued again. */
SEC("raw_tp/block_rq_requeue")
int sp_rq_requeue(const __u64 *arguments)
{
    struct block_record *record = find_record(argument_of(arguments, queue_before_request, 0));

    if (record != NULL)
        record->flags |= BLOCK_REQUEUED;
    return 0;
}

/* A piece that is split off is never queued, and without data it shares no key with its parent. */
SEC("raw_tp/block_split")
int sp_bio_split(const __u64 *arguments)
{
    struct bio *piece = argument_of(arguments, queue_before_bio, 0);
    const enum block_op op =
        op_of(BPF_CORE_READ(piece, bi_opf), BPF_CORE_READ(piece, bi_iter.bi_size));

    if (origin_key(piece, op) == piece)
        copy_origin(piece, find_origin(BPF_CORE_READ(piece, bi_private)));
    return 0;
}

SEC("raw_tp/block_bio_remap")
int sp_bio_remap(const __u64 *arguments)
{
    struct bio *bio = argument_of(arguments, queue_before_bio, 0);
    const __u32 from_device = (__u32)(__u64)argument_of(arguments, queue_before_bio, 1);
    struct block_record record;

    /* A new bio or a clone will be traced when it is queued. */
    if (!is_traced(bio))
        return 0;
    struct gendisk *disk = disk_of_bio(bio);
    const unsigned int flags = BPF_CORE_READ(bio, bi_opf);
    const unsigned int size = BPF_CORE_READ(bio, bi_iter.bi_size);
    const enum block_op op = op_of(flags, size);
    const struct io_origin *origin = find_origin(origin_key(bio, op));

    if (takes_requests(disk)) {
        if (asks_for_flush(flags))
            copy_origin(disk, origin);
        return 0;
    }
    /* This is all that can be seen of it. A second remap, from a partition, must not count again.
     */
    if (from_device >> MINOR_BITS == MD_MAJOR && describe(&record, disk, op, size)) {
        record.flags = BLOCK_FORWARDED | BLOCK_END_UNSEEN;
        if (origin != NULL)
            record.owner = origin->owner;
        output(&record);
    }
    return 0;
}

SEC("raw_tp/block_bio_queue")
int sp_bio_queue(const __u64 *arguments)
{
    struct bio *bio = argument_of(arguments, queue_before_bio, 0);
    struct gendisk *disk = disk_of_bio(bio);
    const unsigned int flags = BPF_CORE_READ(bio, bi_opf);
    const unsigned int size = BPF_CORE_READ(bio, bi_iter.bi_size);
    const enum block_op op = op_of(flags, size);
    const struct io_origin *origin = record_origin(bio, disk, op);
    struct block_record *previous = find_record(bio);
    struct block_record record;

    /* When an address comes into use again, whatever had it has ended. */
    if (previous != NULL)
        end_unseen(bio, previous);
    if (takes_requests(disk)) {
        if (asks_for_flush(flags))
            copy_origin(disk, origin);
    } else if (describe(&record, disk, op, size)) {
        if (origin != NULL && origin->disk == NULL)
            record.flags = BLOCK_FORWARDED;
        begin(bio, &record, origin);
    }
    return 0;
}

SEC("raw_tp/block_rq_issue")
int sp_rq_issue(const __u64 *arguments)
{
    struct request *request = argument_of(arguments, queue_before_request, 0);
    struct gendisk *disk = disk_of_request(request);
    const unsigned int size = BPF_CORE_READ(request, __data_len);
    const enum block_op op = op_of(BPF_CORE_READ(request, cmd_flags), size);
    struct block_record *previous = find_record(request);
    struct block_record record;

    if (previous != NULL) {
        /* A retry keeps its record, so that its age goes on growing. */
        if ((previous->flags & BLOCK_REQUEUED) != 0 && previous->op == op &&
            previous->size >= size) {
            previous->flags &= ~BLOCK_REQUEUED;
            return 0;
        }
        end_unseen(request, previous);
    }
    if (!describe(&record, disk, op, size))
        return 0;
    const struct io_origin *origin =
        find_origin(op == BLOCK_FLUSH ? disk : origin_key(BPF_CORE_READ(request, bio), op));
    record.flags = BLOCK_REQUEST | (is_forwarded_request(origin, disk, op) ? BLOCK_FORWARDED : 0);
    begin(request, &record, origin);
    return 0;
}

static __always_inline bool kernel_has_it_in_flight(void *key, __u16 flags)
{
    struct request *request = key;

    if ((flags & BLOCK_REQUEST) == 0)
        return is_traced(key);
    if ((flags & BLOCK_REQUEUED) != 0)
        return BPF_CORE_READ(request, mq_hctx) != NULL;
    return BPF_CORE_READ(request, state) != MQ_RQ_IDLE;
}

/*
 * Not attached: the agent runs it for each old record, with the record's key, start and flags. It
 * returns whether the operation is really still in flight, and ends it if its completion was
 * missed.
 */
SEC("raw_tp")
int sp_confirm(const __u64 *arguments)
{
    void *key = (void *)arguments[0];
    const bool confirmed = kernel_has_it_in_flight(key, (__u16)arguments[2]);
    struct block_record *record = find_record(key);

    if (record == NULL || record->started != arguments[1])
        return false;
    if (!confirmed)
        end_unseen(key, record);
    return confirmed;
}
