#include "collectors/ontap/poll/table.h"

struct value_table *table_new(const char *measurement, const struct bindings *labels)
{
    struct value_table *table = xcalloc(1, sizeof *table);

    table->measurement = measurement;
    table->labels = labels;
    return table;
}

void table_add_column(struct value_table *table, struct table_column column)
{
    table->columns = xgrow(table->columns, table->width, &table->column_capacity, sizeof column);
    table->columns[table->width++] = column;
}

struct counter_value *table_add_row(struct value_table *table, struct strlist *labels)
{
    struct counter_value *values = xcalloc(MAX(table->width, 1), sizeof *values);

    table->rows = xgrow(table->rows, table->count, &table->row_capacity, sizeof *table->rows);
    table->rows[table->count++] = (struct table_row){*labels, values};
    *labels = (struct strlist){0};
    return values;
}

const char *table_label(const struct value_table *table, const struct table_row *row,
                        const char *name)
{
    const struct binding *label = bindings_find(table->labels, name);

    return label != NULL ? row->labels.items[label - table->labels->items] : "";
}

struct counter_value table_value(const struct value_table *table, const struct table_row *row,
                                 const char *name)
{
    for (size_t i = 0; i < table->width; i++)
        if (strcmp(table->columns[i].name, name) == 0)
            return row->values[i];
    return (struct counter_value){.kind = VALUE_ABSENT};
}

void table_free(struct value_table *table)
{
    if (table == NULL)
        return;
    for (size_t i = 0; i < table->count; i++) {
        strlist_free(&table->rows[i].labels);
        free(table->rows[i].values);
    }
    for (size_t i = 0; i < table->width; i++)
        free(table->columns[i].name);
    free(table->rows);
    free(table->columns);
    free(table);
}
