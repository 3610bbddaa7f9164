/* [exec NAME]: line protocol from another program. */
#pragma once

#include "pipeline/collector.h"

extern const struct collector_type EXEC;
