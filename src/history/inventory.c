#include "history/inventory.h"

#include "history/selection.h"

/* These are examples for people to read. */
enum {
    KEY_LIMIT = 20,
    NAME_LIMIT = 200, /* of tags, and of fields */
};

static struct inventory_entry *get_entry(struct inventory *inventory, struct span measurement)
{
    struct inventory_entry *entry = map_get(&inventory->entries, measurement);

    if (entry != NULL)
        return entry;
    char *name = name_unescaped(measurement);
    entry = map_get(&inventory->by_name, span_of(name));
    if (entry == NULL) {
        entry = xcalloc(1, sizeof *entry);
        entry->range = NO_TIME;
        map_put(&inventory->by_name, span_of(name), entry);
        strlist_add(&inventory->names, name);
    }
    map_put(&inventory->entries, measurement, entry);
    free(name);
    return entry;
}

static void add_name(struct strlist *names, struct span written)
{
    char *name = name_unescaped(written);

    if (names->count < NAME_LIMIT && !strlist_has(names, name))
        strlist_add(names, name);
    free(name);
}

static void add_series(struct inventory_entry *entry, const struct line *line)
{
    struct span tags = span_after(line->key, line->measurement.length);
    struct span fields = line->fields;

    map_put(&entry->series, line->key, entry);
    if (entry->keys.count < KEY_LIMIT)
        strlist_add_span(&entry->keys, line->key);
    for (struct span name, value; line_next_tag(&tags, &name, &value);)
        add_name(&entry->tags, name);
    for (struct field field; line_next_field(&fields, &field);)
        add_name(&entry->fields, field.name);
}

void inventory_add(struct inventory *inventory, const struct line *line)
{
    struct inventory_entry *entry = get_entry(inventory, line->measurement);

    if (map_get(&entry->series, line->key) == NULL)
        add_series(entry, line);
    entry->points++;
    entry->range =
        time_range_union(entry->range, (struct time_range){line->timestamp, line->timestamp});
}

const struct inventory_entry *inventory_find(const struct inventory *inventory, const char *name)
{
    return map_get(&inventory->by_name, span_of(name));
}

static void free_entry(void *value)
{
    struct inventory_entry *entry = value;

    map_free(&entry->series, NULL);
    strlist_free(&entry->keys);
    strlist_free(&entry->tags);
    strlist_free(&entry->fields);
    free(entry);
}

void inventory_free(struct inventory *inventory)
{
    map_free(&inventory->entries, NULL);
    map_free(&inventory->by_name, free_entry);
    strlist_free(&inventory->names);
}
