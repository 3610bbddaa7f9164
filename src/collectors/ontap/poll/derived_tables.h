/* The series that ONTAP does not keep itself: sheets made from sheets. */
#pragma once

#include "collectors/ontap/definitions/catalog.h"
#include "collectors/ontap/poll/table.h"

/* The field of a rollup that says how many lines went into it. */
#define MEMBERS_FIELD "instances"

/* Replaces the members of each FlexGroup, NAME__0001 and so on, with one line for NAME. */
void derive_flexgroups(struct value_table *volumes);

/* A sheet with a line for each combination of `tags`. Lines that lack the first are left out. */
struct value_table *derive_rollup(const struct value_table *sheet, const char *measurement,
                                  const struct strlist *tags);

/*
 * A sheet of each workload's latency by resource. `details` is that of `object`, with the time
 * spent per second at each resource; `workloads` has their operations and their tags.
 */
struct value_table *derive_breakdown(const struct ontap_object *object,
                                     const struct value_table *details,
                                     const struct value_table *workloads, double least_rate);
