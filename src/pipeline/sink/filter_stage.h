/* Filters and `node_tags`, as a sink in front of another. */
#pragma once

#include "pipeline/filter/line_filter.h"
#include "pipeline/sink/sink.h"

struct filter_stage;

/*
 * NULL if there is nothing to apply. The stage sets `rollups` in the options for each kind of
 * lines, and counts the points that it drops in their status slot. `next` must outlive it.
 */
struct filter_stage *filter_stage_new(struct line_filter_options options, struct sink *next);

/* The sink to write to. It holds nothing back. */
struct sink *filter_stage_sink(struct filter_stage *stage);

/* NULL is allowed. */
void filter_stage_free(struct filter_stage *stage);
