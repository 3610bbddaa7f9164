/* [prometheus NAME]: samples from a Prometheus exporter, or from node_exporter's text files. */
#pragma once

#include "pipeline/collector.h"

extern const struct collector_type PROMETHEUS;
