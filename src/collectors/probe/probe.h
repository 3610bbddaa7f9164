/* [probe NAME]: a probe that runs in the agent and writes its rows as points. */
#pragma once

#include "pipeline/collector.h"

extern const struct collector_type PROBE_SECTION;
