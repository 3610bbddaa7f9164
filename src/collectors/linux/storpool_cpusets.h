/* Which StorPool services are pinned to which CPUs, by their cpusets under cgroup v1 or v2. */
#pragma once

#include "host/root.h"

/* A zeroed one has no services. */
struct pinning {
    struct strlist services; /* "NAME CPUS", sorted, such as "server_1 2-3,8" */
};

/* Reads the cpusets anew. Returns whether anything has changed. */
bool pinning_refresh(struct pinning *pinning, struct root *root);

/* Appends the services on a CPU, with "|" between them. */
void pinning_add_labels(const struct pinning *pinning, uint64_t cpu, struct buf *out);

void pinning_free(struct pinning *pinning);
