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

/* Those fields, as rows for the catalogue. */
/* clang-format off */
#define PRESSURE_ROWS(resource, what)                                                       \
    {"pressure_" resource "_some", SHARE, "Time in which some task waited for " what},      \
    {"pressure_" resource "_full", SHARE, "Time in which all busy tasks waited for " what}
#define PRESSURE_FIELDS \
    PRESSURE_ROWS("cpu", "a CPU"), PRESSURE_ROWS("io", "I/O"), PRESSURE_ROWS("memory", "memory")
/* clang-format on */
