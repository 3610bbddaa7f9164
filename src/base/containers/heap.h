/* A priority queue for merging sorted sources: the entry with the lowest keys is first. */
#pragma once

#include <stdint.h>

#include "base/mem.h"

enum {
    HEAP_KEYS = 3
};

struct heap_entry {
    int64_t keys[HEAP_KEYS]; /* a later one decides only if the earlier ones are equal */
    void *item;
};

/* A zeroed one is empty. Its owner frees `entries`. */
struct heap {
    struct heap_entry *entries;
    size_t count;
    size_t capacity;
};

void heap_add(struct heap *heap, struct heap_entry entry);

/* Restores the order after the keys of the first entry were changed. */
void heap_settle_first(struct heap *heap);

void heap_remove_first(struct heap *heap);
