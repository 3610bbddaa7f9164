#include "base/containers/heap.h"

#include <stdbool.h>

static inline bool comes_before(const struct heap_entry *one, const struct heap_entry *other)
{
    for (size_t i = 0; i < HEAP_KEYS; i++)
        if (one->keys[i] != other->keys[i])
            return one->keys[i] < other->keys[i];
    return false;
}

void heap_add(struct heap *heap, struct heap_entry entry)
{
    size_t at = heap->count;

    heap->entries = xgrow(heap->entries, heap->count++, &heap->capacity, sizeof entry);
    for (; at > 0 && comes_before(&entry, &heap->entries[(at - 1) / 2]); at = (at - 1) / 2)
        heap->entries[at] = heap->entries[(at - 1) / 2];
    heap->entries[at] = entry;
}

void heap_settle_first(struct heap *heap)
{
    struct heap_entry *entries = heap->entries;
    const struct heap_entry entry = entries[0];
    size_t at = 0;

    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        if (child + 1 < heap->count && comes_before(&entries[child + 1], &entries[child]))
            child++;
        if (!comes_before(&entries[child], &entry))
            break;
        entries[at] = entries[child];
    }
    entries[at] = entry;
}

void heap_remove_first(struct heap *heap)
{
    heap->entries[0] = heap->entries[--heap->count];
    heap_settle_first(heap);
}
