/* Adding up the results that several hosts gave for one query. */
#pragma once

#include "probe/result/result.h"

/*
 * The query that each host is to run for `query`. A group can lead the sum without leading on any
 * host, so it has a wider LIMIT.
 */
void merge_widen(struct query *wide, const struct query *query);

/* Whether a part has the source, columns and order that `query` needs. */
bool merge_accepts(const struct query *query, const struct result *part);

/*
 * Fills `sum`, except for its notes and stuck requests, from parts that merge_accepts. Rows with
 * equal keys become one. What the parts' limits may have cut off goes into the error bound.
 */
void merge_results(struct result *sum, const struct query *query, const struct result *const *parts,
                   size_t count);
