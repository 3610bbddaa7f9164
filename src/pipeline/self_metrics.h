/* The agent's own measurement, which the `statspool` collector and a relay's /metrics both give. */
#pragma once

#include "pipeline/collector.h"
#include "spool/queue/stats.h"

#define SELF_MEASUREMENT "statspool"

extern const struct measurement SELF_MEASUREMENTS[];

/* Writes a point for each queue in `stats`, which may be NULL, and for each child process. */
void self_metrics_write(struct collector *collector, const struct spool_stats *stats);
