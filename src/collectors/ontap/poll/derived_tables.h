/* The series that ONTAP does not keep itself: tables made from tables. */
#pragma once

#include "base/containers/map.h"
#include "collectors/ontap/definitions/catalog.h"
#include "collectors/ontap/poll/poll_table.h"

/* The field of a rollup that says how many rows went into it. */
#define MEMBERS_FIELD "instances"

/*
 * Merges `count` values into the row of `table` that has this label set, and returns that row's
 * values. The row is added if `groups`, which finds the rows by their label sets, lacks it.
 */
struct counter_value *merge_into_group(struct value_table *table, struct map *groups,
                                       struct span labels, const struct counter_value *values,
                                       size_t count);

/* Adds a column for each of an object's percent.NAME that has none. It is cheapest with no rows. */
void add_percentage_columns(struct value_table *table, const struct name_rules *percentages);

/* Adds those columns, and works out their values. */
void derive_percentages(struct value_table *table, const struct name_rules *percentages);

/* Gives `extension` to `table`, and links the rows of the two that agree in all of `tags`. */
void derive_join(struct value_table *table, struct value_table *extension,
                 const struct strlist *tags);

/* A table with a row for each combination of `tags`. Rows that lack the first are left out. */
struct value_table *derive_rollup(const struct value_table *table, const char *measurement,
                                  const struct strlist *tags);

/*
 * A table of each workload's latency by resource. `details` is that of `object`, with the time
 * spent per second at each resource; `workloads` has their operations and their tags.
 */
struct value_table *derive_breakdown(const struct ontap_object *object,
                                     const struct value_table *details,
                                     const struct value_table *workloads, double min_ops_rate);
