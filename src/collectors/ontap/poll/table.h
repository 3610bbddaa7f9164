/* The values of one poll of one measurement: a column for each field, a row for each instance. */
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
    struct strlist labels;        /* one for each of the table's; empty where there is none */
    struct counter_value *values; /* one for each column */
};

struct value_table {
    const char *measurement; /* this and `labels` lead into the catalog */
    const struct bindings *labels;
    struct table_column *columns;
    size_t width;
    size_t column_capacity;
    struct table_row *rows;
    size_t count;
    size_t row_capacity;
};

struct value_table *table_new(const char *measurement, const struct bindings *labels);

/* Adds a column, and takes its name. All come before the first row. */
void table_add_column(struct value_table *table, struct table_column column);

/* Adds a row of absent values, and takes what `labels` holds. Returns the values. */
struct counter_value *table_add_row(struct value_table *table, struct strlist *labels);

/* A row's label: empty if it has none. */
const char *table_label(const struct value_table *table, const struct table_row *row,
                        const char *name);

/* A row's value in the field of this name: absent if there is no such field. */
struct counter_value table_value(const struct value_table *table, const struct table_row *row,
                                 const char *name);

/* NULL is allowed. */
void table_free(struct value_table *table);
