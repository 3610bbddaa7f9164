#include "collectors/ontap/api/row.h"

void perf_row_add_property(struct perf_row *row, const char *name, const char *value)
{
    if (name == NULL || value == NULL || value[0] == '\0' ||
        strcmp(value, "(multiple-values)") == 0 || strcmp(value, "Multiple_Values") == 0)
        return;
    strlist_add(&row->properties, name);
    strlist_add(&row->properties, value);
}

void perf_row_add_number(struct perf_row *row, struct perf_number number)
{
    row->numbers = xgrow(row->numbers, row->count, &row->capacity, sizeof *row->numbers);
    row->numbers[row->count++] = number;
}

const char *perf_row_property(const struct perf_row *row, const char *name)
{
    for (size_t i = 0; i < row->properties.count; i += 2)
        if (strcmp(row->properties.items[i], name) == 0)
            return row->properties.items[i + 1];
    return NULL;
}

void perf_row_free(struct perf_row *row)
{
    strlist_free(&row->properties);
    free(row->numbers);
    *row = (struct perf_row){0};
}
