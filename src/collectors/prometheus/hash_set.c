#include "collectors/prometheus/hash_set.h"

#include "base/mem.h"

enum {
    FIRST_CAPACITY = 256
};

static bool insert(struct hash_set *set, uint64_t hash)
{
    size_t at = hash & (set->capacity - 1);

    for (; set->slots[at] != 0; at = (at + 1) & (set->capacity - 1))
        if (set->slots[at] == hash)
            return false;
    set->slots[at] = hash;
    set->count++;
    return true;
}

static void grow(struct hash_set *set)
{
    struct hash_set larger = {.capacity = MAX(2 * set->capacity, FIRST_CAPACITY)};

    larger.slots = xcalloc(larger.capacity, sizeof *larger.slots);
    for (size_t i = 0; i < set->capacity; i++)
        if (set->slots[i] != 0)
            insert(&larger, set->slots[i]);
    free(set->slots);
    *set = larger;
}

bool hash_set_add(struct hash_set *set, struct span text, uint64_t number)
{
    if (2 * set->count >= set->capacity)
        grow(set);
    return insert(set, MAX(span_hash_quickly(text, number), 1));
}

void hash_set_free(struct hash_set *set)
{
    free(set->slots);
    *set = (struct hash_set){0};
}
