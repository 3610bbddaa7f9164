/*
 * A table of the heaviest groups, in a fixed amount of memory.
 *
 * This is Space-Saving (Metwally, Agrawal and El Abbadi), with its evictions done in batches. When
 * the table is full, the lighter half is evicted, and `floor` rises to the heaviest evicted weight.
 * A new group is assumed to have had that weight already, so it outranks all that were evicted, and
 * stays if its events keep coming. With room for k groups and a total weight of N, `floor` stays
 * near or below 2N/k: no group lacks more than that, and every heavier group is in the table.
 */
#pragma once

#include "probe/engine/counters.h"

/* The longest key that a table takes. */
#define GROUP_KEY_LIMIT (64 * KIB)

/* In the table, its histogram follows it, if there are any, and then its key. */
struct group {
    double weight;       /* counted since it came in */
    double error;        /* what it may have weighed before that */
    double past_latency; /* for a moving average: earlier intervals' latency times their weight */
    struct counters counters;
    uint32_t hash;
    uint32_t key_length;
};

struct group_table {
    char *arena; /* the groups, end to end */
    size_t used;
    size_t count;
    struct group_slot *slots; /* an index to them, with linear probing */
    size_t slot_count;
    size_t histogram_size;
    uint64_t seed;
    double floor;
};

void group_table_init(struct group_table *groups, bool with_histograms);

/*
 * A large table is mostly outside the processor's cache, so a key is looked up in three steps. Each
 * of the first two starts to fetch what the next needs: take many keys through one step at a time.
 */
uint32_t group_table_hash(const struct group_table *groups, struct span key);
void group_table_prefetch(const struct group_table *groups, uint32_t hash);

/* The group with this key, which is added if need be. That may move or evict the others. */
struct group *group_table_find(struct group_table *groups, struct span key, uint32_t hash);

/* The group after `group`, the first after NULL, and NULL after the last. */
struct group *group_table_next(const struct group_table *groups, const struct group *group);

struct span group_table_key(const struct group_table *groups, const struct group *group);

/* A group's histogram, or NULL if there are none. */
static inline struct histogram *group_table_histogram(const struct group_table *groups,
                                                      struct group *group)
{
    return groups->histogram_size > 0 ? (struct histogram *)(group + 1) : NULL;
}

/* Begins a new interval: clears the counters, and multiplies each weight by `decay`. */
void group_table_decay(struct group_table *groups, double decay);

void group_table_free(struct group_table *groups);
