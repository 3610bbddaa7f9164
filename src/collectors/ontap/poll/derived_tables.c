#include "collectors/ontap/poll/derived_tables.h"

struct counter_value *merge_into_group(struct value_table *table, struct map *groups,
                                       struct span labels, const struct counter_value *values,
                                       size_t count)
{
    struct counter_value *total = map_get(groups, labels);

    if (total == NULL) {
        total = table_add_row(table, label_set_copy(labels));
        map_put(groups, labels, total);
    }
    for (size_t i = 0; i < count; i++)
        value_merge(&total[i], values[i], table->columns[i].type);
    return total;
}

void add_percentage_columns(struct value_table *table, const struct name_rules *percentages)
{
    for (size_t i = 0; i < percentages->count; i++) {
        const char *name = percentages->items[i].name;
        if (table_find_column(table, name) == table->width)
            table_add_column(table, (struct table_column){xstrdup(name), COUNTER_PERCENT});
    }
}

void derive_percentages(struct value_table *table, const struct name_rules *percentages)
{
    add_percentage_columns(table, percentages);
    for (size_t i = 0; i < percentages->count; i++) {
        const struct name_rule *percentage = &percentages->items[i];
        const size_t result = table_find_column(table, percentage->name);
        const size_t part = table_find_column(table, percentage->words.items[0]);
        const size_t total = table_find_column(table, percentage->words.items[1]);
        if (part == table->width || total == table->width)
            continue;
        for (size_t j = 0; j < table->count; j++) {
            struct counter_value *values = table->rows[j].values;
            values[result] = value_percentage(values[part], values[total]);
        }
    }
}

static struct span join_key(const struct value_table *table, const struct table_row *row,
                            const struct strlist *tags, struct buf *key)
{
    key->length = 0;
    for (size_t i = 0; i < tags->count; i++)
        label_set_add(key, span_of(table_label(table, row, tags->items[i])));
    return buf_span(key);
}

void derive_join(struct value_table *table, struct value_table *extension,
                 const struct strlist *tags)
{
    struct map unmatched = {0};
    struct buf key = {0};

    for (size_t i = 0; i < extension->count; i++)
        if (map_get(&unmatched, join_key(extension, &extension->rows[i], tags, &key)) == NULL)
            map_put(&unmatched, buf_span(&key), &extension->rows[i]);
    for (size_t i = 0; i < table->count; i++) {
        struct table_row *row = &table->rows[i];
        struct table_row *match = map_remove(&unmatched, join_key(table, row, tags, &key));
        if (match == NULL)
            continue;
        row->joined = match->values;
        match->is_joined = true;
    }
    table->extension = extension;
    map_free(&unmatched, NULL);
    buf_free(&key);
}

struct value_table *derive_rollup(const struct value_table *table, const char *measurement,
                                  const struct strlist *tags)
{
    static const struct counter_value ONE = {.kind = VALUE_KNOWN, .number = 1};
    struct value_table *rollup = table_new(measurement, table->labels);
    struct map groups = {0};
    struct buf labels = {0};

    for (size_t i = 0; i < table->width; i++) {
        struct table_column column = table->columns[i];
        column.name = xstrdup(column.name);
        table_add_column(rollup, column);
    }
    table_add_column(rollup, (struct table_column){xstrdup(MEMBERS_FIELD), COUNTER_RAW});
    for (size_t i = 0; i < table->count; i++) {
        const struct table_row *row = &table->rows[i];
        const char *text = row->labels;
        if (table_label(table, row, tags->items[0])[0] == '\0')
            continue;
        labels.length = 0;
        for (size_t j = 0; j < table->labels->count; j++, text = label_set_next(text))
            label_set_add(&labels,
                          span_of(strlist_has(tags, table->labels->items[j].name) ? text : ""));
        label_set_add(&labels, span_of("")); /* a group has no id */
        struct counter_value *values =
            merge_into_group(rollup, &groups, buf_span(&labels), row->values, table->width);
        value_merge(&values[table->width], ONE, COUNTER_RAW);
    }
    map_free(&groups, NULL);
    buf_free(&labels);
    return rollup;
}

/* Adds each detail's time to its workload's values, which `by_name` finds. */
static void sum_details(const struct ontap_object *object, const struct value_table *details,
                        const struct map *by_name)
{
    for (size_t i = 0; i < details->count; i++) {
        const struct table_row *row = &details->rows[i];
        struct counter_value *values =
            map_get(by_name, span_of(table_label(details, row, "workload")));
        const struct name_rule *resource =
            name_rules_find(&object->resources, table_label(details, row, "resource"));
        if (values == NULL || resource == NULL)
            continue;
        struct counter_value *time = &values[resource - object->resources.items];
        for (size_t j = 0; j < details->width; j++)
            value_merge(time, row->values[j], COUNTER_RATE);
    }
}

static void divide_by_operations(struct counter_value *time, struct counter_value operations,
                                 double min_ops_rate)
{
    if (operations.kind != VALUE_KNOWN)
        time->kind = VALUE_WITHHELD;
    else
        time->number = operations.number > min_ops_rate ? time->number / operations.number : 0;
}

struct value_table *derive_breakdown(const struct ontap_object *object,
                                     const struct value_table *details,
                                     const struct value_table *workloads, double min_ops_rate)
{
    struct value_table *table = table_new(object->measurement, workloads->labels);
    struct map by_name = {0};

    for (size_t i = 0; i < object->resources.count; i++) {
        char *name = xformat("resource_latency_%s", object->resources.items[i].words.items[0]);
        table_add_column(table, (struct table_column){name, COUNTER_AVERAGE});
    }
    for (size_t i = 0; i < workloads->count; i++) {
        const struct table_row *row = &workloads->rows[i];
        const struct span name = span_of(table_label(workloads, row, "workload"));
        struct counter_value *values =
            table_add_row(table, label_set_copy(table_label_set(workloads, row)));
        table->rows[i].tag_level = row->tag_level;
        if (map_get(&by_name, name) == NULL)
            map_put(&by_name, name, values);
    }
    sum_details(object, details, &by_name);
    for (size_t i = 0; i < table->count; i++) {
        const struct counter_value operations = table_value(workloads, &workloads->rows[i], "ops");
        for (size_t j = 0; j < table->width; j++)
            divide_by_operations(&table->rows[i].values[j], operations, min_ops_rate);
    }
    map_free(&by_name, NULL);
    return table;
}
