/* Which StorPool services are pinned to which CPUs, by their cpusets under cgroup v1 or v2. */
#pragma once

#include "host/root.h"

/* A zeroed one has no services. */
struct cpusets {
    struct strlist services; /* "NAME CPUS", sorted, such as "server_1 2-3,8" */
};

/* Reads the cpusets again. Returns whether anything has changed. */
bool cpusets_refresh(struct cpusets *cpusets, struct root *root);

/* Appends the services on a CPU, with "|" between them. */
void cpusets_add_labels(const struct cpusets *cpusets, uint64_t cpu, struct buf *out);

void cpusets_free(struct cpusets *cpusets);
