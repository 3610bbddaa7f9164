/* A point's shape: the names and types of its fields, in their order. */
#pragma once

#include "base/containers/map.h"
#include "line/parse.h"

struct shape_field {
    struct span name; /* as a line has it */
    enum field_type type;
    char suffix; /* "i" or "u" after its values, or 0 */
};

struct shape {
    char *text; /* for each field a letter for its type, its name, and a line end */
    size_t length;
    size_t index; /* among the shapes of its table */
    size_t count;
    struct shape_field fields[];
};

/* Each shape once, so that pointers to them can be compared. A zeroed table is empty. */
struct shape_table {
    struct shape **items;
    size_t count;
    size_t capacity;
    size_t size; /* of their texts */
    struct map by_text;
};

/* Appends a field to the text of a shape. */
void shape_text_add(struct buf *text, const struct field *field);

/* The shape with this text, which lasts as long as the table. NULL if the text is not one. */
const struct shape *shape_table_get(struct shape_table *table, struct span text);

void shape_table_free(struct shape_table *table);
