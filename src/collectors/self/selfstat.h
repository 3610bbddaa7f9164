/* The collector of the agent's own metrics: the measurement `statspool`. */
#pragma once

#include "pipeline/collector.h"

extern const struct collector_type SELFSTAT;
