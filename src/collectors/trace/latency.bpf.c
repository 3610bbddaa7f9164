/*
 * Runs in the kernel, and adds each block operation to the histograms of its device.
 *
 * As in the block probe, a device with a request queue is timed from a request's issue to its
 * completion, and one without from a bio's submission to its end.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#define TYPED_ARGUMENTS
#include "probe/source/block/kernel.bpf.h"
#include "tables.h"

#define SET_BITS LATENCY_SET_BITS
#define SET_TYPE struct timed_set
#include "in_flight.bpf.h"

#define MILLISECOND 1000000ULL

/* Nothing limits the bios that a hung volume holds, and they must leave room for other devices. */
#define BIO_PLACES_PER_DEVICE 3

/* Operations that found no place in the table. */
__u64 overflows;

/* The collector adds the devices that it reports, so only those take memory. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, LATENCY_DEVICE_LIMIT);
    __type(key, __u32);
    __type(value, struct device_counts);
} devices SEC(".maps");

static __always_inline void count(const struct timed_operation *operation)
{
    struct device_counts *device = bpf_map_lookup_elem(&devices, &operation->device);
    const __u8 op = operation->op;

    if (device == NULL)
        return;
    if ((operation->flags & (TIMED_FAILED | TIMED_READAHEAD)) == TIMED_FAILED)
        __sync_fetch_and_add(&device->errors, 1);
    if (op >= DIRECTION_COUNT)
        return;
    if (operation->started == 0) {
        __sync_fetch_and_add(&device->untimed[op], 1);
        return;
    }
    const __u64 time = bpf_ktime_get_ns() - operation->started;
    __sync_fetch_and_add(&device->service[op].counts[bucket_of(time)], 1);
    if ((operation->flags & TIMED_QUEUE) != 0)
        __sync_fetch_and_add(&device->queue.counts[operation->queue_bucket], 1);
    if (time > 10 * MILLISECOND)
        __sync_fetch_and_add(&device->slow[OVER_10MS], 1);
    if (time > 100 * MILLISECOND)
        __sync_fetch_and_add(&device->slow[OVER_100MS], 1);
    if (time > 1000 * MILLISECOND)
        __sync_fetch_and_add(&device->slow[OVER_1S], 1);
}

/* It is not static, so that the verifier need not follow each of its branches through the rest. */
__noinline int has_its_share(__u64 key, __u32 device)
{
    const struct timed_set *set = set_of(key);
    __u32 taken = 0;

    for (__u32 place = 0; set != NULL && place < SET_SIZE; place++)
        if (set->keys[place] != 0 && set->operations[place].device == device)
            taken++;
    return taken >= BIO_PLACES_PER_DEVICE;
}

/* False if the table has no place for it. */
static __always_inline bool begin(struct timed_set *set, __u64 key,
                                  const struct timed_operation *operation)
{
    const bool may_take =
        (operation->flags & TIMED_REQUEST) != 0 || !has_its_share(key, operation->device);
    const __u32 place = may_take ? take_place(set, key) : NOWHERE;

    if (place >= NOWHERE) {
        __sync_fetch_and_add(&overflows, 1);
        return false;
    }
    set->operations[place] = *operation;
    return true;
}

static __always_inline __u8 flags_of_bio(struct bio *bio)
{
    const bool is_readahead =
        bio->bi_opf >> bpf_core_enum_value(enum req_flag_bits, __REQ_RAHEAD) & 1;

    return is_readahead ? TIMED_READAHEAD : 0;
}

static __always_inline __u8 flags_of_status(__u32 status)
{
    return status != 0 && status != BLK_STS_NOTSUPP && status != BLK_STS_AGAIN ? TIMED_FAILED : 0;
}

/*
 * Ends a bio, and returns whether it was being timed. `status` is a blk_status_t. It is not static,
 * so that the verifier checks it once, and not for each turn of a loop.
 */
__noinline int end_bio(__u64 key, __u32 status)
{
    struct timed_set *set = set_of(key);
    const __u32 place = set != NULL ? place_of(set, key) : NOWHERE;

    if (place >= NOWHERE)
        return false;
    struct timed_operation operation = set->operations[place];
    free_place(set, place);
    operation.flags |= flags_of_status(status);
    /* A submitter that must not block has been told to try again, which is no operation. */
    if (status != BLK_STS_AGAIN)
        count(&operation);
    return true;
}

static __always_inline void end_request(struct request *request, bool failed, __u32 bytes)
{
    const __u64 key = key_of(request);
    struct timed_set *set = set_of(key);
    const __u32 place = set != NULL ? place_of(set, key) : NOWHERE;
    const bool is_last_part = bytes >= request->__data_len;
    struct timed_operation operation = {0};

    if (place < NOWHERE) {
        /* A driver may complete a request in parts, and any of them can fail. */
        set->operations[place].flags |= failed ? TIMED_FAILED : 0;
        if (!is_last_part)
            return;
        operation = set->operations[place];
        free_place(set, place);
    } else {
        /* A write that needed a flush is completed once more, with no bytes. */
        operation.op = timed_op_of(request->cmd_flags, bytes);
        if (!is_last_part || operation.op >= DIRECTION_COUNT || bytes == 0)
            return;
        operation.device = number_of(disk_of_request(request));
        operation.flags = failed ? TIMED_FAILED : 0;
    }
    count(&operation);
}

/* Programs are attached in this order. Ends come first, so that none is missed. */

SEC("tp_btf/block_rq_complete")
int sp_lat_complete(const __u64 *arguments)
{
    struct request *request = (void *)arguments[0];
    const __u32 status = (__u32)arguments[1];
    const __u32 bytes = (__u32)arguments[2];

    end_request(request, status != 0, bytes);
    /* NVMe multipath and some arrays pass their own bios down into a request. */
    FOR_EACH_ENDING_BIO(request, bytes, end_bio(key_of(bio), status));
    return 0;
}

SEC("tp_btf/block_bio_complete")
int sp_lat_bio_end(const __u64 *arguments)
{
    struct bio *bio = (void *)arguments[1];
    struct gendisk *disk = disk_of_bio(bio);
    const __u8 status = bio->bi_status;

    if (!ends_here((void *)arguments[0], bio) || end_bio(key_of(bio), status))
        return 0;
    /* One that was not timed has been counted already, or began earlier. Its error still counts. */
    if (status != 0 && !takes_requests(disk) && timed_op_of(bio->bi_opf, 0) != BLOCK_OTHER)
        count(&(struct timed_operation){.device = number_of(disk),
                                        .op = BLOCK_OTHER,
                                        .flags = flags_of_bio(bio) | flags_of_status(status)});
    return 0;
}

SEC("tp_btf/block_bio_queue")
int sp_lat_bio(const __u64 *arguments)
{
    struct bio *bio = (void *)arguments[0];
    struct gendisk *disk = disk_of_bio(bio);
    struct timed_set *set = set_of(key_of(bio));

    if (set == NULL)
        return 0;
    forget(set, key_of(bio));
    if (takes_requests(disk))
        return 0;
    const enum block_op op = timed_op_of(bio->bi_opf, bio->bi_iter.bi_size);
    if (op == BLOCK_OTHER)
        return 0;
    struct timed_operation operation = {bpf_ktime_get_ns(), number_of(disk), op, flags_of_bio(bio),
                                        0};
    /* Its end will not tell which device it was submitted to, so it is counted now. */
    if (!begin(set, key_of(bio), &operation)) {
        operation.started = 0;
        count(&operation);
    }
    return 0;
}

SEC("tp_btf/block_rq_issue")
int sp_lat_issue(const __u64 *arguments)
{
    struct request *request = (void *)arguments[0];
    const __u64 key = key_of(request);
    const __u64 made = request->start_time_ns;
    struct timed_set *set = set_of(key);

    if (set == NULL)
        return 0;
    const __u32 place = place_of(set, key);
    if (place < NOWHERE) {
        /* A retry keeps its start, so that the time lost to a timeout or a reset counts. */
        if (made != 0 && made <= set->operations[place].started)
            return 0;
        free_place(set, place);
    }
    const enum block_op op = timed_op_of(request->cmd_flags, request->__data_len);
    if (op == BLOCK_OTHER)
        return 0;
    const __u64 now = bpf_ktime_get_ns();
    const struct timed_operation operation = {now, number_of(disk_of_request(request)), op,
                                              TIMED_REQUEST | (made != 0 ? TIMED_QUEUE : 0),
                                              bucket_of(now > made ? now - made : 0)};
    begin(set, key, &operation);
    return 0;
}

/* The memory at `key` may have been freed, so these reads are of the kind that cannot fault. */
static __always_inline bool kernel_has_it_in_flight(__u64 key,
                                                    const struct timed_operation *operation)
{
    struct request *request = (void *)key;
    struct bio *bio = (void *)key;
    int references = 0;

    if ((operation->flags & TIMED_REQUEST) == 0)
        return (BPF_CORE_READ(bio, bi_flags) >> bio_traced_bit & 1) != 0 &&
               BPF_CORE_READ(bio, bi_bdev, bd_disk, queue) != NULL;
    bpf_core_read(&references, sizeof references, &request->ref);
    return references != 0 && BPF_CORE_READ(request, start_time_ns) <= operation->started;
}

/*
 * Not attached: the collector runs it with an operation's key and start. It returns whether that is
 * really still in flight. The kernel does not run a program that it has interrupted, so a
 * completion can be missed; then this frees the place.
 */
SEC("raw_tp")
int sp_lat_confirm(const __u64 *arguments)
{
    const __u64 key = arguments[0];
    struct timed_set *set = set_of(key);
    const __u32 place = set != NULL ? place_of(set, key) : NOWHERE;

    if (place >= NOWHERE)
        return false;
    const bool confirmed = kernel_has_it_in_flight(key, &set->operations[place]);
    if (set->operations[place].started != arguments[1])
        return false;
    if (!confirmed)
        __sync_val_compare_and_swap(&set->keys[place], key, 0);
    return confirmed;
}
