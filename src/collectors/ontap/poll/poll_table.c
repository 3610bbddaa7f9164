#include "collectors/ontap/poll/poll_table.h"

void label_set_add(struct buf *set, struct span text)
{
    buf_add_span(set, text);
    buf_add_char(set, '\0');
}

const char *label_set_at(const char *set, size_t index)
{
    for (; index > 0; index--)
        set = label_set_next(set);
    return set;
}

char *label_set_copy(struct span set)
{
    return memcpy(xrealloc(NULL, set.length, 1), set.data, set.length);
}

struct value_table *table_new(const char *measurement, const struct name_rules *labels)
{
    struct value_table *table = xcalloc(1, sizeof *table);

    table->measurement = measurement;
    table->labels = labels;
    return table;
}

void table_add_column(struct value_table *table, struct table_column column)
{
    for (size_t i = 0; i < table->count; i++) {
        struct table_row *row = &table->rows[i];
        row->values = xrealloc(row->values, table->width + 1, sizeof *row->values);
        row->values[table->width] = (struct counter_value){.kind = VALUE_ABSENT};
    }
    table->columns = xgrow(table->columns, table->width, &table->column_capacity, sizeof column);
    table->columns[table->width++] = column;
}

struct counter_value *table_add_row(struct value_table *table, char *labels)
{
    table->rows = xgrow(table->rows, table->count, &table->row_capacity, sizeof *table->rows);
    struct table_row *row = &table->rows[table->count++];

    *row = (struct table_row){.values = xcalloc(MAX(table->width, 1), sizeof *row->values)};
    row->labels = labels;
    return row->values;
}

const char *table_label(const struct value_table *table, const struct table_row *row,
                        const char *name)
{
    const struct name_rule *label = name_rules_find(table->labels, name);

    return label != NULL ? label_set_at(row->labels, (size_t)(label - table->labels->items)) : "";
}

struct span table_label_set(const struct value_table *table, const struct table_row *row)
{
    return span_between(row->labels, label_set_at(row->labels, table->labels->count + 1));
}

size_t table_tags(const struct value_table *table, const struct table_row *row, struct tag *tags)
{
    const char *text = row->labels;
    size_t count = 0;

    for (size_t i = 0; i < table->labels->count; i++, text = label_set_next(text)) {
        const struct name_rule *label = &table->labels->items[i];
        const bool is_tag = label->kind == LABEL_TAG || (label->kind == LABEL_TIEBREAK &&
                                                         row->tag_level >= TAGS_WITH_TIEBREAKS);
        if (is_tag && text[0] != '\0')
            tags[count++] = (struct tag){label->name, text};
    }
    if (row->tag_level == TAGS_WITH_ID)
        tags[count++] = (struct tag){INSTANCE_ID_TAG, text};
    return count;
}

size_t table_find_column(const struct value_table *table, const char *name)
{
    size_t index = 0;

    while (index < table->width && strcmp(table->columns[index].name, name) != 0)
        index++;
    return index;
}

struct counter_value table_value(const struct value_table *table, const struct table_row *row,
                                 const char *name)
{
    const size_t index = table_find_column(table, name);

    return index < table->width ? row->values[index] : (struct counter_value){.kind = VALUE_ABSENT};
}

void table_free(struct value_table *table)
{
    while (table != NULL) {
        struct value_table *extension = table->extension;
        for (size_t i = 0; i < table->count; i++) {
            free(table->rows[i].labels);
            free(table->rows[i].values);
        }
        for (size_t i = 0; i < table->width; i++)
            free(table->columns[i].name);
        free(table->rows);
        free(table->columns);
        free(table);
        table = extension;
    }
}
