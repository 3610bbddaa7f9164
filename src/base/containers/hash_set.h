/*
 * Finds repeated texts by their 64-bit hashes alone, in 16 to 32 bytes for each. A scrape has too
 * many series to keep their keys.
 */
#pragma once

#include "base/span.h"

/* A zeroed struct is empty. */
struct hash_set {
    uint64_t *slots; /* open addressing; 0 marks a free slot */
    size_t capacity; /* a power of two */
    size_t count;
};

/* Adds the pair of `text` and `number`. False if it was there already. */
bool hash_set_add(struct hash_set *set, struct span text, uint64_t number);

/* Whether that pair has been added. */
bool hash_set_has(const struct hash_set *set, struct span text, uint64_t number);

/* Empties it, and keeps its memory. */
void hash_set_clear(struct hash_set *set);

/* Frees the memory and leaves the set empty. */
void hash_set_free(struct hash_set *set);
