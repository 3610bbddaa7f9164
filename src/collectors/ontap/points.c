#include "collectors/ontap/points.h"

#include "pipeline/point.h"

/*
 * A quotient is written with 12 significant digits: far more than its polls' timing is good for,
 * and few enough for integer arithmetic. printf would take as long as all the rest of a poll.
 */
#define SMALLEST_MANTISSA 1e11
#define SMALLEST_SCALED 1e-6

/* A table's columns, as fields. */
struct column_fields {
    struct strlist names; /* escaped */
    const struct field_info **declared;
};

struct table_writer {
    struct collector *collector;
    const char *cluster;
    const struct value_table *table;
    struct column_fields own;
    struct column_fields extension;
    struct tag *tags;
    struct series_key key;
};

static void write_number(struct collector *collector, const struct field_info *field,
                         const char *name, double value)
{
    char *start = point_number_begin(collector, field, name, value);

    if (start == NULL)
        return;
    if (!(value >= SMALLEST_SCALED && value < SMALLEST_MANTISSA)) {
        line_add_exact(&collector->writer.text, value);
        return;
    }
    int64_t scale = 1;
    while (value * (double)scale < SMALLEST_MANTISSA)
        scale *= 10;
    int64_t integer = (int64_t)value;
    int64_t fraction = (int64_t)llrint((value - (double)integer) * (double)scale);
    if (fraction == scale) {
        integer++;
        fraction = 0;
    }
    char *end = line_put_unsigned(start, (uint64_t)integer);
    if (fraction > 0) {
        /* Adding the scale keeps the fraction's leading zeros, behind a 1 that becomes the point.
         */
        char *point = end;
        end = line_put_unsigned(point, (uint64_t)(scale + fraction));
        *point = '.';
        while (end[-1] == '0')
            end--;
    }
    point_number_end(collector, end);
}

static bool has_known(const struct counter_value *values, size_t count)
{
    for (size_t i = 0; values != NULL && i < count; i++)
        if (values[i].kind == VALUE_KNOWN)
            return true;
    return false;
}

static void write_values(struct collector *collector, const struct column_fields *fields,
                         const struct counter_value *values)
{
    for (size_t i = 0; values != NULL && i < fields->names.count; i++)
        if (values[i].kind == VALUE_KNOWN)
            write_number(collector, fields->declared[i], fields->names.items[i], values[i].number);
}

static void write_row(struct table_writer *writer, const struct table_row *row)
{
    struct collector *collector = writer->collector;
    const struct name_rules *labels = writer->table->labels;
    const char *text = row->labels;

    if (row->is_joined || (!has_known(row->values, writer->own.names.count) &&
                           !has_known(row->joined, writer->extension.names.count)))
        return;
    size_t count = table_tags(writer->table, row, writer->tags);
    writer->tags[count++] = (struct tag){"cluster", writer->cluster};
    point_key(collector, &writer->key, writer->table->measurement, writer->tags, count);
    point_begin(collector, &writer->key);
    write_values(collector, &writer->own, row->values);
    write_values(collector, &writer->extension, row->joined);
    for (size_t i = 0; i < labels->count; i++, text = label_set_next(text))
        if (labels->items[i].kind == LABEL_TEXT && text[0] != '\0')
            point_text(collector, labels->items[i].name, span_of(text));
    point_end(collector);
}

static struct column_fields fields_of(const struct value_table *table,
                                      const struct measurement *measurement)
{
    const size_t width = table != NULL ? table->width : 0;
    struct column_fields fields = {.declared = xcalloc(width, sizeof(struct field_info *))};
    struct buf name = {0};

    for (size_t i = 0; i < width; i++) {
        name.length = 0;
        line_add_field_name(&name, span_of(table->columns[i].name));
        strlist_add_span(&fields.names, buf_span(&name));
        fields.declared[i] = measurement_field(measurement, table->columns[i].name);
    }
    buf_free(&name);
    return fields;
}

static void free_fields(struct column_fields *fields)
{
    strlist_free(&fields->names);
    free(fields->declared);
}

void points_write_table(struct collector *collector, const char *cluster,
                        const struct value_table *table)
{
    for (; table != NULL; table = table->extension) {
        /* The tags have room for the instance's id and the cluster. */
        struct table_writer writer = {collector, cluster, table,
                                      .tags =
                                          xcalloc(table->labels->count + 2, sizeof(struct tag))};
        point_key(collector, &writer.key, table->measurement, NULL, 0);
        writer.own = fields_of(table, writer.key.measurement);
        writer.extension = fields_of(table->extension, writer.key.measurement);
        for (size_t i = 0; i < table->count; i++)
            write_row(&writer, &table->rows[i]);
        free_fields(&writer.own);
        free_fields(&writer.extension);
        free(writer.tags);
        buf_free(&writer.key.text);
    }
    point_flush(collector);
}
