#include "collectors/ontap/poll/table.h"

struct value_table *table_new(const char *measurement, const struct bindings *labels)
{
    struct value_table *sheet = xcalloc(1, sizeof *sheet);

    sheet->measurement = measurement;
    sheet->labels = labels;
    return sheet;
}

void table_add_column(struct value_table *sheet, struct table_column heading)
{
    sheet->headings =
        xgrow(sheet->headings, sheet->width, &sheet->heading_capacity, sizeof heading);
    sheet->headings[sheet->width++] = heading;
}

struct counter_value *table_add_row(struct value_table *sheet, struct strlist *labels)
{
    struct counter_value *values = xcalloc(MAX(sheet->width, 1), sizeof *values);

    sheet->lines = xgrow(sheet->lines, sheet->count, &sheet->line_capacity, sizeof *sheet->lines);
    sheet->lines[sheet->count++] = (struct table_row){*labels, values};
    *labels = (struct strlist){0};
    return values;
}

const char *table_label(const struct value_table *sheet, const struct table_row *line,
                        const char *name)
{
    const struct binding *label = bindings_find(sheet->labels, name);

    return label != NULL ? line->labels.items[label - sheet->labels->items] : "";
}

struct counter_value table_value(const struct value_table *sheet, const struct table_row *line,
                                 const char *name)
{
    for (size_t i = 0; i < sheet->width; i++)
        if (strcmp(sheet->headings[i].name, name) == 0)
            return line->values[i];
    return (struct counter_value){.kind = VALUE_ABSENT};
}

void table_free(struct value_table *sheet)
{
    if (sheet == NULL)
        return;
    for (size_t i = 0; i < sheet->count; i++) {
        strlist_free(&sheet->lines[i].labels);
        free(sheet->lines[i].values);
    }
    for (size_t i = 0; i < sheet->width; i++)
        free(sheet->headings[i].name);
    free(sheet->lines);
    free(sheet->headings);
    free(sheet);
}
