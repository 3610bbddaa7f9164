/*
 * A collector's state for each instance that its source lists, such as a CPU or a drive. One that
 * is missing from a listing is forgotten, so it returns with no baseline.
 */
#pragma once

#include "base/containers/map.h"
#include "pipeline/point_writer.h"

/* The first member of a collector's own struct, which starts out zeroed. */
struct instance_entry {
    char *name;
    struct series_key key; /* if it has one */
    bool known;            /* it was in the previous listing too */
    size_t name_length;
    size_t index;
};

struct instance_table {
    /* Set once by the collector. */
    size_t entry_size;
    void (*release)(void *entry, void *context); /* optional */
    void *context;

    double elapsed; /* seconds from the previous listing to this one */

    /* In the order of the last listing, since the next one is likely to be the same. */
    struct instance_entry **entries;
    size_t count;
    size_t capacity;
    size_t seen;
    struct map by_name;
    int64_t mono;
};

/* Starts a listing made at monotonic time `mono`. If time has not advanced, all is forgotten. */
void instance_table_begin(struct instance_table *table, int64_t mono);

/* The entry of this name, created if needed. NULL if the name is repeated in this listing. */
void *instance_table_get(struct instance_table *table, struct span name);

/* The entry that came next in the previous listing, or NULL. */
static inline void *instance_table_peek(const struct instance_table *table)
{
    return table->seen < table->count ? table->entries[table->seen] : NULL;
}

/* Counts that entry as listed, as instance_table_get with its name would. */
static inline void instance_table_keep_next(struct instance_table *table)
{
    table->entries[table->seen++]->known = true;
}

/* Ends a listing, and forgets those that it lacked. */
void instance_table_end(struct instance_table *table);

void instance_table_free(struct instance_table *table);
