/* The collectors of other programs' data. */
#pragma once

#include "collect/collector.h"

extern const struct collector_type LISTEN;
extern const struct collector_type EXEC;
extern const struct collector_type JSON;
