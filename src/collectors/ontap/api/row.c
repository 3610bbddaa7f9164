#include "collectors/ontap/api/row.h"

static const struct perf_property *find_property(const struct perf_row *row, const char *name)
{
    for (size_t i = 0; i < row->property_count; i++) {
        const char *known = row->properties[i].name;
        if (known[0] == name[0] && strcmp(known, name) == 0)
            return &row->properties[i];
    }
    return NULL;
}

void perf_row_add_property(struct perf_row *row, const char *name, struct span value)
{
    if (value.length == 0 || span_is(value, "(multiple-values)") ||
        span_is(value, "Multiple_Values") || find_property(row, name) != NULL)
        return;
    row->properties = xgrow(row->properties, row->property_count, &row->property_capacity,
                            sizeof *row->properties);
    row->properties[row->property_count++] = (struct perf_property){name, row->values.length};
    buf_add_span(&row->values, value);
    buf_add_char(&row->values, '\0');
}

void perf_row_add_sole_property(struct perf_row *row, const char *name, struct span value)
{
    const struct perf_property *earlier = find_property(row, name);

    if (earlier != NULL)
        row->values.data[earlier->offset] = '\0';
    else
        perf_row_add_property(row, name, value);
}

void perf_row_add_number(struct perf_row *row, struct perf_number number)
{
    row->numbers = xgrow(row->numbers, row->count, &row->capacity, sizeof *row->numbers);
    row->numbers[row->count++] = number;
}

const char *perf_row_property(const struct perf_row *row, const char *name)
{
    const struct perf_property *property = find_property(row, name);
    const char *value = property != NULL ? row->values.data + property->offset : "";

    return value[0] != '\0' ? value : NULL;
}

void perf_row_clear(struct perf_row *row)
{
    row->quality = ROW_COMPLETE;
    row->property_count = 0;
    row->values.length = 0;
    row->count = 0;
}

void perf_row_free(struct perf_row *row)
{
    free(row->properties);
    buf_free(&row->values);
    free(row->numbers);
    *row = (struct perf_row){0};
}
