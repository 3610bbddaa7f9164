#include "pipeline/instance_table.h"

#include "base/clock.h"

static struct span name_of(const struct instance_entry *entry)
{
    return (struct span){entry->name, entry->name_length};
}

void instance_table_begin(struct instance_table *instance_table, int64_t mono)
{
    instance_table->seen = 0;
    if (mono <= instance_table->mono)
        instance_table_end(instance_table);
    instance_table->elapsed = (double)(mono - instance_table->mono) / SECOND;
    instance_table->mono = mono;
}

static struct instance_entry *enrol(struct instance_table *instance_table, struct span name)
{
    struct instance_entry *entry = xcalloc(1, instance_table->entry_size + name.length + 1);

    /* Every listing compares the name, so it lies right behind its member. */
    entry->name = (char *)entry + instance_table->entry_size;
    entry->name_length = name.length;
    memcpy(entry->name, name.data, name.length);
    entry->index = instance_table->count;
    instance_table->entries = xgrow(instance_table->entries, instance_table->count,
                                    &instance_table->capacity, sizeof(struct instance_entry *));
    instance_table->entries[instance_table->count++] = entry;
    map_put(&instance_table->by_name, name, entry);
    return entry;
}

static void swap(struct instance_table *instance_table, size_t one, size_t other)
{
    struct instance_entry *entry = instance_table->entries[one];

    instance_table->entries[one] = instance_table->entries[other];
    instance_table->entries[one]->index = one;
    instance_table->entries[other] = entry;
    entry->index = other;
}

void *instance_table_get(struct instance_table *instance_table, struct span name)
{
    struct instance_entry *entry = instance_table->seen < instance_table->count
                                       ? instance_table->entries[instance_table->seen]
                                       : NULL;

    if (entry == NULL || !span_equal(name_of(entry), name))
        entry = map_get(&instance_table->by_name, name);
    if (entry == NULL)
        entry = enrol(instance_table, name);
    else if (entry->index < instance_table->seen)
        return NULL;
    else
        entry->known = true;
    swap(instance_table, entry->index, instance_table->seen++);
    return entry;
}

void instance_table_end(struct instance_table *instance_table)
{
    while (instance_table->count > instance_table->seen) {
        struct instance_entry *entry = instance_table->entries[--instance_table->count];
        map_remove(&instance_table->by_name, name_of(entry));
        if (instance_table->release != NULL)
            instance_table->release(entry, instance_table->context);
        buf_free(&entry->key);
        free(entry);
    }
}

void instance_table_free(struct instance_table *instance_table)
{
    instance_table->seen = 0;
    instance_table_end(instance_table);
    free(instance_table->entries);
    map_free(&instance_table->by_name, NULL);
}
