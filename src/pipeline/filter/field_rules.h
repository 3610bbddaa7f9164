/*
 * What some filters do to the fields of a point. All series that the same filters select share one
 * of these, which matches each field's name against their patterns once, and remembers the result.
 */
#pragma once

#include "pipeline/filter/filter.h"

struct field_rules;

/* The filters must outlive it; the list is copied. In `rollups`, "x" also means mean_x and max_x.
 */
struct field_rules *field_rules_new(const struct filter_list *filters, bool rollups);

/*
 * Appends what is left of a valid line's `fields`, which may be nothing. If two would have one
 * name, the renamed one stays, and that name is returned; otherwise NULL.
 */
const char *field_rules_apply(struct field_rules *rules, struct span fields, struct buf *out);

/* About how many bytes it has taken since the last call. */
size_t field_rules_growth(struct field_rules *rules);

void field_rules_free(struct field_rules *rules);
