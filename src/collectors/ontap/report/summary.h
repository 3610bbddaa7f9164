/* The parts of the report that have no threshold: each protocol's traffic, and headroom. */
#pragma once

#include "collectors/ontap/poll/poll_table.h"

/* Where a protocol's operations and latency are. The list ends in a zeroed entry. */
extern const struct protocol_info {
    const char *name;
    const char *measurement;
    const char *nfs_version; /* the tag `nfsv`, or "" */
    const char *ops;
    const char *latency;
} PROTOCOLS[];

/* A protocol's totals over the system. A zeroed one has no values. */
struct traffic {
    struct counter_value ops;
    struct counter_value latency; /* in milliseconds */
};

/* Adds the rows of a table that belong to the protocol, if it has any. */
void traffic_add(struct traffic *traffic, const struct protocol_info *protocol,
                 const struct value_table *table);

/* The load of a CPU or an aggregate, and the load at which ONTAP expects latency to turn upward. */
struct headroom {
    double utilization; /* percent */
    double optimal_utilization;
    double ops;
    double optimal_ops; /* 0 if unknown */
};

/* Reads a row of headroom_cpu or headroom_aggr. False if it has no optimal point. */
bool headroom_of(const struct value_table *table, const struct table_row *row,
                 struct headroom *headroom);
