#include "collectors/ontap/poll/inventory.h"

#include "collectors/ontap/poll/counter_plan.h"
#include "collectors/ontap/poll/derived_tables.h"

enum {
    RECORD_LIMIT = 250000
};

void inventory_table_begin(struct inventory_table *inventory, const struct ontap_object *object,
                           const struct object_source *source)
{
    inventory->table = table_new(object->measurement, &source->labels);
    for (size_t i = 0; i < source->fields.count; i++) {
        char *name = xstrdup(field_exported_name(source->fields.items[i].name));
        table_add_column(inventory->table, (struct table_column){name, COUNTER_RAW});
    }
    add_percentage_columns(inventory->table, &object->percentages);
}

/* A field with a pattern is a state: 1 if the property matches, and 0 if it does not. */
static struct counter_value value_of(const struct name_rule *field, const struct perf_row *record)
{
    const char *text = NULL;
    int64_t number = 0;

    for (size_t i = 0; text == NULL && i < field->words.count; i++)
        text = perf_row_property(record, field->words.items[i]);
    if (text != NULL && field->pattern != NULL)
        return (struct counter_value){VALUE_KNOWN, regexec(field->pattern, text, 0, NULL, 0) == 0};
    if (text != NULL && span_to_i64(span_of(text), &number))
        return (struct counter_value){VALUE_KNOWN, (double)number};
    return (struct counter_value){.kind = VALUE_ABSENT};
}

bool inventory_table_add(struct inventory_table *inventory, const struct object_source *source,
                         struct span key, struct span labels, const struct perf_row *record,
                         struct error *error)
{
    if (map_get(&inventory->keys, key) != NULL)
        return true;
    if (inventory->keys.count == RECORD_LIMIT)
        return fail(error, "more than %d instances", RECORD_LIMIT);
    struct counter_value *values = table_add_row(inventory->table, label_set_copy(labels));
    map_put(&inventory->keys, key, inventory);
    for (size_t i = 0; i < source->fields.count; i++)
        values[i] = value_of(&source->fields.items[i], record);
    return true;
}

struct value_table *inventory_table_release(struct inventory_table *inventory)
{
    struct value_table *table = inventory->table;

    inventory->table = NULL;
    map_free(&inventory->keys, NULL);
    return table;
}
