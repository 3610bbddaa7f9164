/* [storpool NAME]: StorPool's own measurements, from its API and from programs. */
#pragma once

#include "pipeline/collector.h"

extern const struct collector_type STORPOOL;
