#include "collectors/prometheus/hash_set.h"

#include "base/mem.h"

/* 2^64 divided by the golden ratio: odd, with well-spread bits. */
#define MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

enum {
    FIRST_CAPACITY = 256
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * MULTIPLIER;
    hash = (hash ^ (hash >> 32)) * MULTIPLIER;
    return hash ^ (hash >> 32);
}

/* Eight bytes at a time. span_hash, at one, would cost as much as all the rest of the parsing. */
static uint64_t hash_of(struct span text, uint64_t number)
{
    uint64_t hash = mix(mix(0, number), text.length);
    uint64_t word = 0;

    for (; text.length >= sizeof word; text = span_after(text, sizeof word)) {
        memcpy(&word, text.data, sizeof word);
        hash = mix(hash, word);
    }
    word = 0;
    memcpy(&word, text.data, text.length);
    return MAX(mix(hash, word), 1);
}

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
    return insert(set, hash_of(text, number));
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
