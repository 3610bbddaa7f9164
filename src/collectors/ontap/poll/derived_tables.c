#include "collectors/ontap/poll/derived_tables.h"

#include "base/map.h"

#define FLEXGROUP "flexgroup"
#define MEMBER_MARK "__"

enum {
    MEMBER_DIGITS = 4
};

/* The values of the row of `table` that has these labels, new if need be. Takes the labels. */
static struct counter_value *group_for(struct value_table *table, struct map *groups,
                                       struct strlist *labels)
{
    struct buf key = {0};

    for (size_t i = 0; i < labels->count; i++)
        buf_add(&key, labels->items[i], strlen(labels->items[i]) + 1);
    struct counter_value *values = map_get(groups, buf_span(&key));
    if (values == NULL) {
        values = table_add_row(table, labels);
        map_put(groups, buf_span(&key), values);
    }
    strlist_free(labels);
    buf_free(&key);
    return values;
}

static void merge_row(struct counter_value *total, const struct value_table *table,
                      const struct table_row *row)
{
    for (size_t i = 0; i < table->width; i++)
        value_merge(&total[i], row->values[i], table->columns[i].type);
}

/* Takes a member's number off `name`. False if it has none. */
static bool strip_member_number(struct span *name)
{
    uint64_t number = 0;

    if (name->length <= strlen(MEMBER_MARK) + MEMBER_DIGITS)
        return false;
    struct span stem = {name->data, name->length - MEMBER_DIGITS};
    if (!span_to_u64(span_after(*name, stem.length), &number) ||
        !span_strip_suffix(&stem, MEMBER_MARK))
        return false;
    *name = stem;
    return true;
}

/* A FlexGroup spans nodes and aggregates, so it has neither tag. */
static struct strlist flexgroup_labels(const struct value_table *table, const struct table_row *row,
                                       struct span volume)
{
    struct strlist labels = {0};

    for (size_t i = 0; i < table->labels->count; i++) {
        const struct span name = span_of(table->labels->items[i].name);
        if (span_is(name, "volume"))
            strlist_add_span(&labels, volume);
        else if (span_is(name, "style"))
            strlist_add(&labels, FLEXGROUP);
        else if (span_is(name, "node") || span_is(name, "aggr"))
            strlist_add(&labels, "");
        else
            strlist_add(&labels, row->labels.items[i]);
    }
    return labels;
}

void derive_flexgroups(struct value_table *volumes)
{
    struct table_row *rows = volumes->rows;
    const size_t count = volumes->count;
    struct map groups = {0};

    volumes->rows = NULL;
    volumes->count = 0;
    volumes->row_capacity = 0;
    for (struct table_row *row = rows; count > 0 && row < rows + count; row++) {
        struct span name = span_of(table_label(volumes, row, "volume"));
        if (strcmp(table_label(volumes, row, "style"), FLEXGROUP) == 0 ||
            strip_member_number(&name)) {
            struct strlist labels = flexgroup_labels(volumes, row, name);
            merge_row(group_for(volumes, &groups, &labels), volumes, row);
        } else {
            merge_row(table_add_row(volumes, &row->labels), volumes, row);
        }
        strlist_free(&row->labels);
        free(row->values);
    }
    map_free(&groups, NULL);
    free(rows);
}

struct value_table *derive_rollup(const struct value_table *table, const char *measurement,
                                  const struct strlist *tags)
{
    static const struct counter_value ONE = {.kind = VALUE_KNOWN, .number = 1};
    struct value_table *rollup = table_new(measurement, table->labels);
    struct map groups = {0};

    for (size_t i = 0; i < table->width; i++) {
        struct table_column column = table->columns[i];
        column.name = xstrdup(column.name);
        table_add_column(rollup, column);
    }
    table_add_column(rollup, (struct table_column){xstrdup(MEMBERS_FIELD), COUNTER_RAW});
    for (size_t i = 0; i < table->count; i++) {
        const struct table_row *row = &table->rows[i];
        struct strlist labels = {0};
        if (table_label(table, row, tags->items[0])[0] == '\0')
            continue;
        for (size_t j = 0; j < table->labels->count; j++)
            strlist_add(&labels, strlist_has(tags, table->labels->items[j].name)
                                     ? row->labels.items[j]
                                     : "");
        struct counter_value *values = group_for(rollup, &groups, &labels);
        merge_row(values, table, row);
        value_merge(&values[table->width], ONE, COUNTER_RAW);
    }
    map_free(&groups, NULL);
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
        const struct binding *resource =
            bindings_find(&object->resources, table_label(details, row, "resource"));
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
        struct strlist labels = {0};
        for (size_t j = 0; j < row->labels.count; j++)
            strlist_add(&labels, row->labels.items[j]);
        struct counter_value *values = table_add_row(table, &labels);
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
