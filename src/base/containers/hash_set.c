#include "base/containers/hash_set.h"

#include "base/mem.h"

enum {
    FIRST_CAPACITY = 256
};

static uint64_t hash_of(struct span text, uint64_t number)
{
    const uint64_t hash = span_hash_quickly(text, number);

    return MAX(hash, 1);
}

/* The slot that holds `hash`, or else the free one where it belongs. */
static uint64_t *find_slot(const struct hash_set *set, uint64_t hash)
{
    size_t at = hash & (set->capacity - 1);

    while (set->slots[at] != 0 && set->slots[at] != hash)
        at = (at + 1) & (set->capacity - 1);
    return &set->slots[at];
}

static bool insert(struct hash_set *set, uint64_t hash)
{
    uint64_t *slot = find_slot(set, hash);

    if (*slot != 0)
        return false;
    *slot = hash;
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
    return insert(set, hash_of(text, number));
}

bool hash_set_has(const struct hash_set *set, struct span text, uint64_t number)
{
    return set->count > 0 && *find_slot(set, hash_of(text, number)) != 0;
}

void hash_set_clear(struct hash_set *set)
{
    if (set->count > 0)
        memset(set->slots, 0, set->capacity * sizeof *set->slots);
    set->count = 0;
}

void hash_set_free(struct hash_set *set)
{
    free(set->slots);
    *set = (struct hash_set){0};
}
