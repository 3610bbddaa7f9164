/* [listen NAME]: an HTTP server that accepts InfluxDB's write requests. */
#pragma once

#include "pipeline/collector.h"

extern const struct collector_type LISTEN;
