/*
 * The table of operations in flight, by the address of their request or bio. It is an array of
 * small sets, because adding to the kernel's hash table and deleting from it would cost more than
 * all the rest of the work.
 *
 * The includer defines SET_BITS, and a `struct timed_set` or another SET_TYPE with the same
 * members.
 */
#pragma once

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL
#define NOWHERE SET_SIZE

/* More than a request can carry, unless it is merged from bios of under a page. */
#define BIOS_PER_REQUEST_LIMIT 512

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1 << SET_BITS);
    __type(key, __u32);
    __type(value, SET_TYPE);
} in_flight SEC(".maps");

/* An address as a number. The verifier allows no sums on a pointer, but forgets one that is
 * negated. */
static __always_inline __u64 key_of(const void *address)
{
    __u64 key = (__u64)address;

    asm volatile("%0 = -%0; %0 = -%0" : "+r"(key));
    return key;
}

static __always_inline SET_TYPE *set_of(__u64 key)
{
    const __u32 index = key * GOLDEN_RATIO >> (64 - SET_BITS);

    return bpf_map_lookup_elem(&in_flight, &index);
}

/* The place of `key`, or NOWHERE. */
static __always_inline __u32 place_of(const SET_TYPE *set, __u64 key)
{
#pragma unroll
    for (__u32 place = 0; place < SET_SIZE; place++)
        if (set->keys[place] == key)
            return place;
    return NOWHERE;
}

/* Takes a free place for a key that has none. NOWHERE if the set is full. */
static __always_inline __u32 take_place(SET_TYPE *set, __u64 key)
{
#pragma unroll
    for (__u32 place = 0; place < SET_SIZE; place++)
        if (set->keys[place] == 0 && __sync_val_compare_and_swap(&set->keys[place], 0, key) == 0)
            return place;
    return NOWHERE;
}

static __always_inline void free_place(SET_TYPE *set, __u32 place)
{
    set->operations[place].started = 0;
    asm volatile("" ::: "memory");
    set->keys[place] = 0;
}

/* When an address comes into use again, whatever had it has ended, although that was not traced. */
static __always_inline void forget(SET_TYPE *set, __u64 key)
{
    const __u32 place = place_of(set, key);

    if (place < NOWHERE)
        free_place(set, place);
}

static __always_inline __u32 number_of(struct gendisk *disk)
{
    return (__u32)disk->major << DEVICE_MINOR_BITS | (__u32)disk->first_minor;
}

/*
 * A read, a write or a flush; otherwise BLOCK_OTHER. Discarding and zeroing take as long as their
 * range is large, and a drive that refuses them, or a command that only probes it, is not failing.
 */
static __always_inline enum block_op timed_op_of(unsigned int flags, unsigned int size)
{
    const enum block_op op = op_of(flags, size);

    return op == BLOCK_DISCARD || (flags & REQ_OP_MASK) == REQ_OP_WRITE_ZEROES ? BLOCK_OTHER : op;
}

/* NVMe multipath traces a bio's end early, with no status yet. The path's request will have it. */
static __always_inline bool ends_here(struct request_queue *queue, struct bio *bio)
{
    return queue == disk_of_bio(bio)->queue;
}

/*
 * Runs `statement` for each `bio` that ends with these bytes of a request, since such an end is not
 * traced by itself. A bio whose submission was not traced is in no table.
 */
#define FOR_EACH_ENDING_BIO(request, bytes, statement)                    \
    do {                                                                  \
        struct bio *bio = (request)->bio;                                 \
        __s64 left = (bytes);                                             \
        for (int i = 0; i < BIOS_PER_REQUEST_LIMIT && bio != NULL; i++) { \
            left -= bio->bi_iter.bi_size;                                 \
            if (left < 0)                                                 \
                break;                                                    \
            if (is_traced(bio))                                           \
                statement;                                                \
            bio = bio->bi_next;                                           \
        }                                                                 \
    } while (0)
