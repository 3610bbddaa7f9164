/* The measurements of the object files, for the catalogue. */
#pragma once

#include "pipeline/collector.h"

/* The `describe` of the collector's type. */
void ontap_describe(const struct collector_spec *spec, struct catalogue *catalogue);
