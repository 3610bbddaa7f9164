/* The values of one poll of one measurement: a heading for each field, a line for each instance. */
#pragma once

#include "collectors/ontap/definitions/binding.h"
#include "collectors/ontap/poll/counter_math.h"

#define QUEUE_FIELD "queue_length"

struct table_column {
    char *name;
    enum counter_type type;
    double unit; /* of a latency, in seconds */
};

struct table_row {
    struct strlist labels;        /* one for each of the sheet's; empty where there is none */
    struct counter_value *values; /* one for each heading */
};

struct value_table {
    const char *measurement; /* this and `labels` lead into the catalog */
    const struct bindings *labels;
    struct table_column *headings;
    size_t width;
    size_t heading_capacity;
    struct table_row *lines;
    size_t count;
    size_t line_capacity;
};

struct value_table *table_new(const char *measurement, const struct bindings *labels);

/* Adds a heading, and takes its name. All come before the first line. */
void table_add_column(struct value_table *sheet, struct table_column heading);

/* Adds a line of absent values, and takes what `labels` holds. Returns the values. */
struct counter_value *table_add_row(struct value_table *sheet, struct strlist *labels);

/* A line's label: empty if it has none. */
const char *table_label(const struct value_table *sheet, const struct table_row *line,
                        const char *name);

/* A line's value in the field of this name: absent if there is no such field. */
struct counter_value table_value(const struct value_table *sheet, const struct table_row *line,
                                 const char *name);

/* NULL is allowed. */
void table_free(struct value_table *sheet);
