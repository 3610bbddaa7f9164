/* Writing a table of values as points. */
#pragma once

#include "collectors/ontap/poll/poll_table.h"
#include "pipeline/collector.h"

/* Writes a point for each instance of the table, or of its extension, that has a known value. */
void points_write_table(struct collector *collector, const char *cluster,
                        const struct value_table *table);
