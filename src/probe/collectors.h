/* The collectors that this folder adds to the agent's table. */
#pragma once

#include "collect/collector.h"

extern const struct collector_type PROBE_SECTION; /* [probe NAME] */
extern const struct collector_type CEPHSTAT;
