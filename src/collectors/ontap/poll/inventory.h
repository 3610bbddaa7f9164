/* Objects whose fields are properties of a listing, such as a volume's size, and not counters. */
#pragma once

#include "collectors/ontap/api/request.h"
#include "collectors/ontap/poll/poll_table.h"

/* The table of a poll under way. A zeroed one is empty. */
struct inventory_table {
    struct value_table *table;
    struct map keys; /* of its rows */
};

/* Starts a table with a column for each field of the source. */
void inventory_table_begin(struct inventory_table *inventory, const struct ontap_object *object,
                           const struct object_source *source);

/* Adds a record with a copy of its label set. A repeated key is skipped. False past a limit. */
bool inventory_table_add(struct inventory_table *inventory, const struct object_source *source,
                         struct span key, struct span labels, const struct perf_row *record,
                         struct error *error);

/* Returns the table, or NULL, for the caller to free, and leaves the inventory empty. */
struct value_table *inventory_table_release(struct inventory_table *inventory);
