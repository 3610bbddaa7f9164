/* The values of one poll of one measurement: a column for each field, a row for each instance. */
#pragma once

#include "base/buf.h"
#include "collectors/ontap/definitions/name_rules.h"
#include "collectors/ontap/poll/counter_math.h"
#include "line/encode.h"

#define QUEUE_FIELD "queue_length"

/* The tag of last resort, for instances that no other tag tells apart. */
#define INSTANCE_ID_TAG "instance_id"

struct table_column {
    char *name;
    enum counter_type type;
    double unit; /* of a latency, in seconds */
};

/* Which tags a row's series has. Each level adds to those before it. */
enum tag_level {
    TAGS_PLAIN,
    TAGS_WITH_TIEBREAKS,
    TAGS_WITH_ID,
};

struct table_row {
    /*
     * A label set: a text for each of the table's labels, empty where there is none, and then the
     * instance's id. Each ends in a NUL. One block costs a third of what separate strings would.
     */
    char *labels;
    struct counter_value *values;       /* one for each column */
    const struct counter_value *joined; /* its values in the table's extension, or NULL */
    enum tag_level tag_level;
    bool is_joined; /* in an extension: its values belong to a row of the extended table */
};

struct value_table {
    const char *measurement; /* this and `labels` point into the catalog */
    const struct name_rules *labels;
    struct table_column *columns;
    size_t width;
    size_t column_capacity;
    struct table_row *rows;
    size_t count;
    size_t row_capacity;
    struct value_table *extension; /* owned: more fields of the same instances, or NULL */
};

/* Appends one text to a label set that is being built. */
void label_set_add(struct buf *set, struct span text);

/* The text that follows `text` in its label set. */
static inline const char *label_set_next(const char *text)
{
    return text + strlen(text) + 1;
}

/* The text at `index` in a label set. */
const char *label_set_at(const char *set, size_t index);

/* A copy of a complete label set, which the caller frees. */
char *label_set_copy(struct span set);

struct value_table *table_new(const char *measurement, const struct name_rules *labels);

/* Adds a column, and takes its name. Existing rows get an absent value, in a new array. */
void table_add_column(struct value_table *table, struct table_column column);

/* Adds a row of absent values, and takes its label set. Returns the values. */
struct counter_value *table_add_row(struct value_table *table, char *labels);

/* A row's label: empty if it has none. */
const char *table_label(const struct value_table *table, const struct table_row *row,
                        const char *name);

/* The bytes of a row's label set. */
struct span table_label_set(const struct value_table *table, const struct table_row *row);

/* Fills `tags`, which has room for one more than the table's labels. Returns how many there are. */
size_t table_tags(const struct value_table *table, const struct table_row *row, struct tag *tags);

/* The index of the column of this name, or the table's width. */
size_t table_find_column(const struct value_table *table, const char *name);

/* A row's value in the field of this name: absent if there is no such field. */
struct counter_value table_value(const struct value_table *table, const struct table_row *row,
                                 const char *name);

/* NULL is allowed. */
void table_free(struct value_table *table);
