/* The points of cephcluster, from the JSON that the `ceph` program prints. */
#pragma once

#include <jansson.h>

#include "pipeline/collector.h"

/* Set `collector` in a zeroed one. */
struct cluster_writer {
    struct collector *collector;
    char *fsid;            /* from the last status; NULL before the first */
    struct strlist checks; /* the health checks that have ever been raised */
};

/* Each returns false, and writes nothing, if the JSON is not the report that it expects. */

/* ceph_cluster and ceph_check, from `ceph status`. The others need its fsid, so it comes first. */
bool cluster_write_status(struct cluster_writer *writer, json_t *status);

/* ceph_pool, from `ceph df`. */
bool cluster_write_pools(struct cluster_writer *writer, const json_t *df);

/* ceph_osd, from `ceph osd df` and from `ceph osd perf`, which may be NULL. */
bool cluster_write_osds(struct cluster_writer *writer, const json_t *df, const json_t *perf);

/* The ceph_cluster point that says that there is no status. */
void cluster_write_unreachable(struct cluster_writer *writer);

void cluster_writer_free(struct cluster_writer *writer);

extern const struct measurement CLUSTER_MEASUREMENTS[];
