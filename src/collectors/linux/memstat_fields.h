/* A memory cgroup's statistics as memstat's fields, whose names are cgroup v1's. */
#pragma once

#include "pipeline/collector.h"

/* How v1 shows that there is no limit. */
#define MEMORY_UNLIMITED UINT64_C(9223372036854771712)

enum cgroup_version {
    CGROUP_V1,
    CGROUP_V2
};

extern const struct field_info MEMSTAT_FIELDS[];

/* Adds to the current point the fields that a memory.stat holds. Other keys are ignored. */
void memstat_fields_add(struct collector *collector, enum cgroup_version version, struct span stat);

/* Reads a v2 file that holds a number or "max". */
bool memstat_fields_read_amount(struct span text, uint64_t *amount);
