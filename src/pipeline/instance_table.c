#include "pipeline/instance_table.h"

#include "base/clock.h"

static struct span name_of(const struct instance_entry *entry)
{
    return (struct span){entry->name, entry->name_length};
}

void instance_table_begin(struct instance_table *table, int64_t mono)
{
    table->seen = 0;
    if (mono <= table->mono)
        instance_table_end(table);
    table->elapsed = (double)(mono - table->mono) / SECOND;
    table->mono = mono;
}

static struct instance_entry *add_entry(struct instance_table *table, struct span name)
{
    struct instance_entry *entry = xcalloc(1, table->entry_size + name.length + 1);

    /* Every listing compares the name, so it is stored right after its entry. */
    entry->name = (char *)entry + table->entry_size;
    entry->name_length = name.length;
    memcpy(entry->name, name.data, name.length);
    entry->index = table->count;
    table->entries =
        xgrow(table->entries, table->count, &table->capacity, sizeof(struct instance_entry *));
    table->entries[table->count++] = entry;
    map_put(&table->by_name, name, entry);
    return entry;
}

static void swap(struct instance_table *table, size_t one, size_t other)
{
    struct instance_entry *entry = table->entries[one];

    table->entries[one] = table->entries[other];
    table->entries[one]->index = one;
    table->entries[other] = entry;
    entry->index = other;
}

void *instance_table_get(struct instance_table *table, struct span name)
{
    struct instance_entry *entry = instance_table_peek(table);

    if (entry == NULL || !span_equal(name_of(entry), name))
        entry = map_get(&table->by_name, name);
    if (entry == NULL)
        entry = add_entry(table, name);
    else if (entry->index < table->seen)
        return NULL;
    else
        entry->known = true;
    swap(table, entry->index, table->seen++);
    return entry;
}

void instance_table_end(struct instance_table *table)
{
    while (table->count > table->seen) {
        struct instance_entry *entry = table->entries[--table->count];
        map_remove(&table->by_name, name_of(entry));
        if (table->release != NULL)
            table->release(entry, table->context);
        buf_free(&entry->key.text);
        free(entry);
    }
}

void instance_table_free(struct instance_table *table)
{
    table->seen = 0;
    instance_table_end(table);
    free(table->entries);
    map_free(&table->by_name, NULL);
}
