#include "collectors/ontap/poll/table.h"

struct sheet *sheet_new(const char *measurement, const struct bindings *labels)
{
    struct sheet *sheet = xcalloc(1, sizeof *sheet);

    sheet->measurement = measurement;
    sheet->labels = labels;
    return sheet;
}

void sheet_add_heading(struct sheet *sheet, struct sheet_heading heading)
{
    sheet->headings =
        xgrow(sheet->headings, sheet->width, &sheet->heading_capacity, sizeof heading);
    sheet->headings[sheet->width++] = heading;
}

struct value *sheet_add_line(struct sheet *sheet, struct strlist *labels)
{
    struct value *values = xcalloc(MAX(sheet->width, 1), sizeof *values);

    sheet->lines = xgrow(sheet->lines, sheet->count, &sheet->line_capacity, sizeof *sheet->lines);
    sheet->lines[sheet->count++] = (struct sheet_line){*labels, values};
    *labels = (struct strlist){0};
    return values;
}

const char *sheet_label(const struct sheet *sheet, const struct sheet_line *line, const char *name)
{
    const struct binding *label = bindings_find(sheet->labels, name);

    return label != NULL ? line->labels.items[label - sheet->labels->items] : "";
}

struct value sheet_value(const struct sheet *sheet, const struct sheet_line *line, const char *name)
{
    for (size_t i = 0; i < sheet->width; i++)
        if (strcmp(sheet->headings[i].name, name) == 0)
            return line->values[i];
    return (struct value){.kind = VALUE_ABSENT};
}

void sheet_free(struct sheet *sheet)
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
