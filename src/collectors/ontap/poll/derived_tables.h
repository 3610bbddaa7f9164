/* The series that ONTAP does not keep itself: tables made from tables. */
#pragma once

#include "collectors/ontap/definitions/catalog.h"
#include "collectors/ontap/poll/table.h"

/* The field of a rollup that says how many rows went into it. */
#define MEMBERS_FIELD "instances"

/* Replaces the members of each FlexGroup, NAME__0001 and so on, with one row for NAME. */
void derive_flexgroups(struct value_table *volumes);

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
