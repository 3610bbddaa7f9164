#include "collectors/ontap/poll/derived_tables.h"

#include "base/map.h"

#define FLEXGROUP "flexgroup"
#define MEMBER_MARK "__"

enum {
    MEMBER_DIGITS = 4
};

/* The values of the line of `sheet` that has these labels, new if need be. Takes the labels. */
static struct counter_value *group_for(struct value_table *sheet, struct map *groups,
                                       struct strlist *labels)
{
    struct buf key = {0};

    for (size_t i = 0; i < labels->count; i++)
        buf_add(&key, labels->items[i], strlen(labels->items[i]) + 1);
    struct counter_value *values = map_get(groups, buf_span(&key));
    if (values == NULL) {
        values = table_add_row(sheet, labels);
        map_put(groups, buf_span(&key), values);
    }
    strlist_free(labels);
    buf_free(&key);
    return values;
}

static void merge_line(struct counter_value *whole, const struct value_table *sheet,
                       const struct table_row *line)
{
    for (size_t i = 0; i < sheet->width; i++)
        value_merge(&whole[i], line->values[i], sheet->headings[i].type);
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
static struct strlist flexgroup_labels(const struct value_table *sheet,
                                       const struct table_row *line, struct span volume)
{
    struct strlist labels = {0};

    for (size_t i = 0; i < sheet->labels->count; i++) {
        const struct span name = span_of(sheet->labels->items[i].name);
        if (span_is(name, "volume"))
            strlist_add_span(&labels, volume);
        else if (span_is(name, "style"))
            strlist_add(&labels, FLEXGROUP);
        else if (span_is(name, "node") || span_is(name, "aggr"))
            strlist_add(&labels, "");
        else
            strlist_add(&labels, line->labels.items[i]);
    }
    return labels;
}

void derive_flexgroups(struct value_table *volumes)
{
    struct table_row *lines = volumes->lines;
    const size_t count = volumes->count;
    struct map groups = {0};

    volumes->lines = NULL;
    volumes->count = 0;
    volumes->line_capacity = 0;
    for (struct table_row *line = lines; count > 0 && line < lines + count; line++) {
        struct span name = span_of(table_label(volumes, line, "volume"));
        if (strcmp(table_label(volumes, line, "style"), FLEXGROUP) == 0 ||
            strip_member_number(&name)) {
            struct strlist labels = flexgroup_labels(volumes, line, name);
            merge_line(group_for(volumes, &groups, &labels), volumes, line);
        } else {
            merge_line(table_add_row(volumes, &line->labels), volumes, line);
        }
        strlist_free(&line->labels);
        free(line->values);
    }
    map_free(&groups, NULL);
    free(lines);
}

struct value_table *derive_rollup(const struct value_table *sheet, const char *measurement,
                                  const struct strlist *tags)
{
    static const struct counter_value ONE = {.kind = VALUE_KNOWN, .number = 1};
    struct value_table *rollup = table_new(measurement, sheet->labels);
    struct map groups = {0};

    for (size_t i = 0; i < sheet->width; i++) {
        struct table_column heading = sheet->headings[i];
        heading.name = xstrdup(heading.name);
        table_add_column(rollup, heading);
    }
    table_add_column(rollup, (struct table_column){xstrdup(MEMBERS_FIELD), COUNTER_RAW});
    for (size_t i = 0; i < sheet->count; i++) {
        const struct table_row *line = &sheet->lines[i];
        struct strlist labels = {0};
        if (table_label(sheet, line, tags->items[0])[0] == '\0')
            continue;
        for (size_t j = 0; j < sheet->labels->count; j++)
            strlist_add(&labels, strlist_has(tags, sheet->labels->items[j].name)
                                     ? line->labels.items[j]
                                     : "");
        struct counter_value *values = group_for(rollup, &groups, &labels);
        merge_line(values, sheet, line);
        value_merge(&values[sheet->width], ONE, COUNTER_RAW);
    }
    map_free(&groups, NULL);
    return rollup;
}

/* Adds each detail's time to its workload's values, which `by_name` finds. */
static void sum_details(const struct ontap_object *object, const struct value_table *details,
                        const struct map *by_name)
{
    for (size_t i = 0; i < details->count; i++) {
        const struct table_row *line = &details->lines[i];
        struct counter_value *values =
            map_get(by_name, span_of(table_label(details, line, "workload")));
        const struct binding *resource =
            bindings_find(&object->resources, table_label(details, line, "resource"));
        if (values == NULL || resource == NULL)
            continue;
        struct counter_value *time = &values[resource - object->resources.items];
        for (size_t j = 0; j < details->width; j++)
            value_merge(time, line->values[j], COUNTER_RATE);
    }
}

static void divide_by_operations(struct counter_value *time, struct counter_value operations,
                                 double least_rate)
{
    if (operations.kind != VALUE_KNOWN)
        time->kind = VALUE_WITHHELD;
    else
        time->number = operations.number > least_rate ? time->number / operations.number : 0;
}

struct value_table *derive_breakdown(const struct ontap_object *object,
                                     const struct value_table *details,
                                     const struct value_table *workloads, double least_rate)
{
    struct value_table *sheet = table_new(object->measurement, workloads->labels);
    struct map by_name = {0};

    for (size_t i = 0; i < object->resources.count; i++) {
        char *name = xformat("resource_latency_%s", object->resources.items[i].words.items[0]);
        table_add_column(sheet, (struct table_column){name, COUNTER_AVERAGE});
    }
    for (size_t i = 0; i < workloads->count; i++) {
        const struct table_row *line = &workloads->lines[i];
        const struct span name = span_of(table_label(workloads, line, "workload"));
        struct strlist labels = {0};
        for (size_t j = 0; j < line->labels.count; j++)
            strlist_add(&labels, line->labels.items[j]);
        struct counter_value *values = table_add_row(sheet, &labels);
        if (map_get(&by_name, name) == NULL)
            map_put(&by_name, name, values);
    }
    sum_details(object, details, &by_name);
    for (size_t i = 0; i < sheet->count; i++) {
        const struct counter_value operations = table_value(workloads, &workloads->lines[i], "ops");
        for (size_t j = 0; j < sheet->width; j++)
            divide_by_operations(&sheet->lines[i].values[j], operations, least_rate);
    }
    map_free(&by_name, NULL);
    return sheet;
}
