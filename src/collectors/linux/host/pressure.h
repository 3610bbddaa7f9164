/* Pressure stall information, which has the same format for the whole host and for a cgroup. */
#pragma once

#include "host/counter.h"
#include "host/kernel_reader.h"
#include "pipeline/collector.h"

enum {
    PRESSURE_RESOURCE_COUNT = 3, /* cpu, io, memory */
    PRESSURE_KIND_COUNT = 2,     /* some, full */
};

/* The previous readings. A zeroed one has none. */
struct pressure {
    struct kernel_counter stalled[PRESSURE_RESOURCE_COUNT][PRESSURE_KIND_COUNT];
};

/* Reads DIRECTORY/cpuSUFFIX and so on, and adds the pressure_ fields to the current point. */
void pressure_add_fields(struct pressure *pressure, struct collector *collector,
                         struct kernel_reader *reader, const char *directory, const char *suffix);
