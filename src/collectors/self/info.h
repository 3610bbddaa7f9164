#pragma once

#include "pipeline/collector.h"

extern const struct collector_type STATSPOOL_INFO;
