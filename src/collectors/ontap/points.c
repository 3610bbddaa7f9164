#include "collectors/ontap/points.h"

#include "pipeline/point.h"

/*
 * A quotient is written with 12 significant digits: far more than its polls' timing is good for,
 * and few enough for integer arithmetic. printf would take as long as all the rest of a poll.
 */
#define SMALLEST_MANTISSA 1e11
#define SMALLEST_SCALED 1e-6

struct point_writer {
    struct collector *collector;
    const char *cluster;
    const struct value_table *table;
    struct strlist names;           /* of its columns, escaped */
    struct strlist extension_names; /* likewise */
    struct tag *tags;
    struct buf scratch;
};

static void write_number(struct collector *collector, const char *name, double value)
{
    if (!(value >= SMALLEST_SCALED && value < SMALLEST_MANTISSA)) {
        point_exact(collector, name, value);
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
    char *start = point_field(collector, name);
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
    collector->text.length += (size_t)(end - start);
}

static bool has_known(const struct counter_value *values, size_t count)
{
    for (size_t i = 0; values != NULL && i < count; i++)
        if (values[i].kind == VALUE_KNOWN)
            return true;
    return false;
}

static void write_values(struct collector *collector, const struct strlist *names,
                         const struct counter_value *values)
{
    for (size_t i = 0; values != NULL && i < names->count; i++)
        if (values[i].kind == VALUE_KNOWN)
            write_number(collector, names->items[i], values[i].number);
}

static void write_texts(struct point_writer *writer, const struct table_row *row)
{
    const struct name_rules *labels = writer->table->labels;
    struct buf *field = &writer->scratch;
    const char *text = row->labels;

    for (size_t i = 0; i < labels->count; i++, text = label_set_next(text)) {
        if (labels->items[i].kind != LABEL_TEXT || text[0] == '\0')
            continue;
        field->length = 0;
        line_add_field_name(field, span_of(labels->items[i].name));
        buf_add_char(field, '=');
        line_add_string(field, span_of(text));
        point_fields(writer->collector, buf_span(field));
    }
}

static void write_row(struct point_writer *writer, const struct table_row *row)
{
    struct collector *collector = writer->collector;

    if (row->is_joined || (!has_known(row->values, writer->names.count) &&
                           !has_known(row->joined, writer->extension_names.count)))
        return;
    size_t count = table_tags(writer->table, row, writer->tags);
    writer->tags[count++] = (struct tag){"cluster", writer->cluster};
    point_key(collector, &writer->scratch, writer->table->measurement, TAGS_OF_CLUSTER,
              writer->tags, count);
    point_begin(collector, &writer->scratch);
    write_values(collector, &writer->names, row->values);
    write_values(collector, &writer->extension_names, row->joined);
    write_texts(writer, row);
    point_end(collector);
}

static struct strlist escaped_names(const struct value_table *table)
{
    struct strlist names = {0};
    struct buf name = {0};

    for (size_t i = 0; table != NULL && i < table->width; i++) {
        name.length = 0;
        line_add_field_name(&name, span_of(table->columns[i].name));
        strlist_add_span(&names, buf_span(&name));
    }
    buf_free(&name);
    return names;
}

void points_write_table(struct collector *collector, const char *cluster,
                        const struct value_table *table)
{
    for (; table != NULL; table = table->extension) {
        struct point_writer writer = {
            .collector = collector,
            .cluster = cluster,
            .table = table,
            .names = escaped_names(table),
            .extension_names = escaped_names(table->extension),
            /* With room for the instance's id and the cluster. */
            .tags = xcalloc(table->labels->count + 2, sizeof *writer.tags),
        };
        for (size_t i = 0; i < table->count; i++)
            write_row(&writer, &table->rows[i]);
        strlist_free(&writer.names);
        strlist_free(&writer.extension_names);
        free(writer.tags);
        buf_free(&writer.scratch);
    }
    point_flush(collector);
}
