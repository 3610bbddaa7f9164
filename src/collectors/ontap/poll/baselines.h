/*
 * The raw numbers of one object, from poll to poll. A poll's rows are staged apart until it is
 * committed, so one that fails midway leaves the baselines as they were. A zeroed one is empty.
 */
#pragma once

#include "collectors/ontap/api/row.h"
#include "collectors/ontap/poll/counter_plan.h"
#include "collectors/ontap/poll/poll_table.h"

struct baselines {
    struct map instances;              /* by key */
    struct baseline_instance **staged; /* in this poll, in its order */
    size_t staged_count;
    size_t staged_capacity;
    struct buf staged_cells; /* their numbers, row after row */

    /* A column is a counter, or one element of an array. */
    struct baseline_column **columns;
    size_t width;
    size_t committed_width;
    size_t column_capacity;
    struct map columns_by_name;
    struct buf name;

    uint64_t commits;
};

/* Stages a row with a copy of its label set. A repeated key is skipped. False past a limit. */
bool baselines_add(struct baselines *baselines, struct span key, struct span labels,
                   const struct perf_row *row, struct error *error);

/* Makes the staged rows the baselines, and fills an empty `table` with their values. */
void baselines_commit(struct baselines *baselines, const struct counter_plan *plan,
                      struct value_table *table);

/* Drops the staged rows. */
void baselines_abandon(struct baselines *baselines);

void baselines_free(struct baselines *baselines);
