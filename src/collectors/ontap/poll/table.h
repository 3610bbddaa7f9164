/* The values of one poll of one measurement: a heading for each field, a line for each instance. */
#pragma once

#include "collectors/ontap/definitions/binding.h"
#include "collectors/ontap/poll/counter_math.h"

#define QUEUE_FIELD "queue_length"

struct sheet_heading {
    char *name;
    enum counter_type type;
    double unit; /* of a latency, in seconds */
};

struct sheet_line {
    struct strlist labels; /* one for each of the sheet's; empty where there is none */
    struct value *values;  /* one for each heading */
};

struct sheet {
    const char *measurement; /* this and `labels` lead into the catalog */
    const struct bindings *labels;
    struct sheet_heading *headings;
    size_t width;
    size_t heading_capacity;
    struct sheet_line *lines;
    size_t count;
    size_t line_capacity;
};

struct sheet *sheet_new(const char *measurement, const struct bindings *labels);

/* Adds a heading, and takes its name. All come before the first line. */
void sheet_add_heading(struct sheet *sheet, struct sheet_heading heading);

/* Adds a line of absent values, and takes what `labels` holds. Returns the values. */
struct value *sheet_add_line(struct sheet *sheet, struct strlist *labels);

/* A line's label: empty if it has none. */
const char *sheet_label(const struct sheet *sheet, const struct sheet_line *line, const char *name);

/* A line's value in the field of this name: absent if there is no such field. */
struct value sheet_value(const struct sheet *sheet, const struct sheet_line *line,
                         const char *name);

/* NULL is allowed. */
void sheet_free(struct sheet *sheet);
