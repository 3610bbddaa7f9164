/* The paths of version 2 cgroups, by the ids that BPF programs see. */
#pragma once

#include "base/containers/map.h"
#include "host/root.h"

struct cgroup_names {
    struct root root;
    const char *mount;  /* NULL if there is none */
    struct map cgroups; /* from the bytes of an id to a path */
    int64_t listed;     /* monotonic time */
};

/* Prepares a zeroed one. `root` is borrowed. */
void cgroup_names_open(struct cgroup_names *names, const char *root);

/*
 * The path of a cgroup that existed at the monotonic time `active_at`, or "id:N" if it is gone. It
 * is valid until the next call. NULL if there is no version 2 hierarchy.
 */
const char *cgroup_names_get(struct cgroup_names *names, uint64_t id, int64_t active_at);

void cgroup_names_free(struct cgroup_names *names);
