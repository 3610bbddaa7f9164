#include "probe/engine/group_table.h"

#include <math.h>
#include <stdalign.h>

#include "base/random.h"

/* With the index at its largest, 1 MiB, and a result, this stays within 8 MiB. */
#define ARENA_SIZE (6 * MIB)

/* A weight that has decayed to this is dropped. */
#define NEGLIGIBLE_WEIGHT 0.1

enum {
    FIRST_SLOT_COUNT = 64,
    MEDIAN_SAMPLES = 512,
};

struct group_slot {
    uint32_t hash;
    uint32_t position; /* the group's offset in the arena plus one; 0 marks a free slot */
};

static size_t size_of(const struct group_table *groups, size_t key_length)
{
    return roundup(sizeof(struct group) + groups->histogram_size + key_length,
                   alignof(struct group));
}

static struct group *group_at(const struct group_table *groups, size_t offset)
{
    return (struct group *)(void *)(groups->arena + offset);
}

static size_t offset_of(const struct group_table *groups, const struct group *group)
{
    return (size_t)((const char *)group - groups->arena);
}

struct group *group_table_next(const struct group_table *groups, const struct group *group)
{
    const size_t offset =
        group != NULL ? offset_of(groups, group) + size_of(groups, group->key_length) : 0;

    return offset < groups->used ? group_at(groups, offset) : NULL;
}

struct span group_table_key(const struct group_table *groups, const struct group *group)
{
    return (struct span){(const char *)(group + 1) + groups->histogram_size, group->key_length};
}

static void index_group(struct group_table *groups, const struct group *group)
{
    const size_t mask = groups->slot_count - 1;
    size_t at = group->hash & mask;

    while (groups->slots[at].position != 0)
        at = (at + 1) & mask;
    groups->slots[at] = (struct group_slot){group->hash, (uint32_t)offset_of(groups, group) + 1};
}

static void reindex(struct group_table *groups, size_t slot_count)
{
    groups->slots = xrealloc(groups->slots, slot_count, sizeof *groups->slots);
    groups->slot_count = slot_count;
    memset(groups->slots, 0, slot_count * sizeof *groups->slots);
    for (const struct group *group = NULL; (group = group_table_next(groups, group)) != NULL;)
        index_group(groups, group);
}

void group_table_init(struct group_table *groups, bool with_histograms)
{
    /* The arena's pages take memory only once groups reach them. */
    *groups = (struct group_table){
        .arena = xrealloc(NULL, ARENA_SIZE, 1),
        .histogram_size = with_histograms ? sizeof(struct histogram) : 0,
        .seed = random_u64(),
    };
    reindex(groups, FIRST_SLOT_COUNT);
}

/* Drops the groups that can weigh no more than `threshold`, and closes the gaps. */
static void evict(struct group_table *groups, double threshold)
{
    size_t kept = 0;

    for (size_t offset = 0; offset < groups->used;) {
        const struct group *group = group_at(groups, offset);
        const size_t size = size_of(groups, group->key_length);
        if (group->weight + group->error > threshold) {
            memmove(groups->arena + kept, group, size);
            kept += size;
        } else {
            groups->count--;
        }
        offset += size;
    }
    groups->used = kept;
    reindex(groups, groups->slot_count);
}

static int compare_weights(const void *left, const void *right)
{
    const double first = *(const double *)left;
    const double second = *(const double *)right;

    return (first > second) - (first < second);
}

/* The error bounds hold for any threshold, so the median of a sample is good enough. */
static double median_weight(const struct group_table *groups)
{
    const size_t stride = groups->count / MEDIAN_SAMPLES + 1;
    double weights[MEDIAN_SAMPLES];
    size_t count = 0;
    size_t passed = 0;

    for (const struct group *group = NULL; (group = group_table_next(groups, group)) != NULL;
         passed++)
        if (passed == count * stride)
            weights[count++] = group->weight + group->error;
    qsort(weights, count, sizeof *weights, compare_weights);
    return count > 0 ? weights[count / 2] : 0;
}

static struct group *add(struct group_table *groups, struct span key, uint32_t hash)
{
    const size_t size = size_of(groups, key.length);

    while (groups->used + size > ARENA_SIZE) {
        groups->floor = fmax(groups->floor, median_weight(groups));
        evict(groups, groups->floor);
    }
    if (groups->count * 2 >= groups->slot_count)
        reindex(groups, groups->slot_count * 2);

    struct group *group = group_at(groups, groups->used);
    *group =
        (struct group){.error = groups->floor, .hash = hash, .key_length = (uint32_t)key.length};
    memset(group + 1, 0, groups->histogram_size);
    memcpy((char *)(group + 1) + groups->histogram_size, key.data, key.length);
    groups->used += size;
    groups->count++;
    index_group(groups, group);
    return group;
}

/* Clients choose object names. The seed keeps them from choosing slots too. */
uint32_t group_table_hash(const struct group_table *groups, struct span key)
{
    const uint32_t hash = (uint32_t)span_hash_quickly(key, groups->seed);

    __builtin_prefetch(&groups->slots[hash & (groups->slot_count - 1)]);
    return hash;
}

/* From `at` on, the first slot that has this hash or is free. */
static size_t next_slot(const struct group_table *groups, size_t at, uint32_t hash)
{
    const size_t mask = groups->slot_count - 1;

    while (groups->slots[at & mask].position != 0 && groups->slots[at & mask].hash != hash)
        at++;
    return at & mask;
}

void group_table_prefetch(const struct group_table *groups, uint32_t hash)
{
    const uint32_t position = groups->slots[next_slot(groups, hash, hash)].position;

    if (position == 0)
        return;
    const struct group *group = group_at(groups, position - 1);
    __builtin_prefetch(group);
    __builtin_prefetch(group + 1);
}

struct group *group_table_find(struct group_table *groups, struct span key, uint32_t hash)
{
    for (size_t at = next_slot(groups, hash, hash); groups->slots[at].position != 0;
         at = next_slot(groups, at + 1, hash)) {
        struct group *group = group_at(groups, groups->slots[at].position - 1);
        if (span_equal(group_table_key(groups, group), key))
            return group;
    }
    return add(groups, key, hash);
}

void group_table_decay(struct group_table *groups, double decay)
{
    for (struct group *group = NULL; (group = group_table_next(groups, group)) != NULL;) {
        group->weight *= decay;
        group->error *= decay;
        group->past_latency *= decay;
        group->counters = (struct counters){0};
        memset(group + 1, 0, groups->histogram_size);
    }
    groups->floor *= decay;
    if (groups->floor <= NEGLIGIBLE_WEIGHT)
        groups->floor = 0;
    evict(groups, NEGLIGIBLE_WEIGHT);
}

void group_table_free(struct group_table *groups)
{
    free(groups->arena);
    free(groups->slots);
    *groups = (struct group_table){0};
}
