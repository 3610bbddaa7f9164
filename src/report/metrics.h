/* The measurements and fields that the checks read, and the values that are worked out from them.
 */
#pragma once

#include "line/parse.h"
#include "pipeline/collector.h"

enum checked_measurement {
    OF_CGROUP,
    OF_CPU,
    OF_DRIVE,    /* diskiostat */
    OF_HARDWARE, /* drivestat */
    OF_FILE_SYSTEM,
    OF_HOST,
    OF_INTERFACE, /* netstat */
    OF_LINK,
    OF_MAPPER,
    OF_ARRAY,
    OF_SMART,
    OF_AGENT,
    OF_VOLUME,
    OF_ZFS,
    MEASUREMENT_COUNT,
};

extern const struct measurement_info {
    const char *name;
    const char *subject_tags[2]; /* the first that a series has names its subject */
} MEASUREMENTS[MEASUREMENT_COUNT];

/* First the fields, which must stay in strcmp's order of their names. Measurements may share one.
 */
enum metric {
    METRIC_ACTIVE,
    METRIC_BACKLOG_AGE,
    METRIC_CARRIER_CHANGES,
    METRIC_CRC_ERRORS,
    METRIC_DATA_PERCENT,
    METRIC_DEGRADED,
    METRIC_DISCARDS,
    METRIC_ERRORS,
    METRIC_FAILED,
    METRIC_FLUSHES,
    METRIC_HEALTHY,
    METRIC_IN_FLIGHT,
    METRIC_INODES_TOTAL,
    METRIC_INODES_USED,
    METRIC_IO_ERRORS,
    METRIC_IO_TIMEOUTS,
    METRIC_IRQ,
    METRIC_LOST,
    METRIC_MEDIA_ERRORS,
    METRIC_MEMBERS,
    METRIC_MEMBERS_UP,
    METRIC_MEMORY_ERRORS_UNCORRECTED,
    METRIC_METADATA_PERCENT,
    METRIC_ONLINE,
    METRIC_OOM_KILLS,
    METRIC_PATHS,
    METRIC_PATHS_UP,
    METRIC_PENDING_SECTORS,
    METRIC_PRESSURE_MEMORY_SOME,
    METRIC_READ_BYTES,
    METRIC_READ_ONLY,
    METRIC_READS,
    METRIC_REALLOCATED_SECTORS,
    METRIC_RESTARTS,
    METRIC_RX_DROPPED,
    METRIC_RX_ERRORS,
    METRIC_RX_PACKETS,
    METRIC_SOFTIRQ,
    METRIC_SPOOL_STALLED_SECONDS,
    METRIC_STALLED,
    METRIC_STATE,
    METRIC_SYNC_PERCENT,
    METRIC_TROUBLED,
    METRIC_TX_DROPPED,
    METRIC_TX_ERRORS,
    METRIC_TX_PACKETS,
    METRIC_UNRESPONSIVE,
    METRIC_UNSPOOLED,
    METRIC_USED_PERCENT,
    METRIC_UTILIZATION,
    METRIC_WAIT,
    METRIC_WEAR_PERCENT,
    METRIC_WRITE_BYTES,
    METRIC_WRITES,
    FIELD_METRIC_COUNT,

    /* Worked out from the fields of one point. */
    METRIC_BYTES = FIELD_METRIC_COUNT, /* read and written */
    METRIC_DROPPED_PERCENT,            /* of packets; 0 while hardly any are dropped */
    METRIC_HUNG,                       /* requests in flight, if none has completed */
    METRIC_INODES_PERCENT,             /* in use */
    METRIC_INTERRUPT_PERCENT,          /* hard and soft */
    METRIC_MEMBERS_DOWN,
    METRIC_PACKET_ERRORS,
    METRIC_PATHS_DOWN,
    METRIC_REQUESTS,  /* reads and writes */
    METRIC_WAIT_TIME, /* milliseconds that each second's requests took together */
    METRIC_COUNT,
};

/* How the values within one interval become one. */
enum summary {
    SUMMARY_NONE, /* only other metrics are worked out from it */
    SUMMARY_MEAN,
    SUMMARY_MIN,
    SUMMARY_MAX,
    SUMMARY_WORST, /* whichever of those two the catalogue says */
};

extern const struct metric_info {
    const char *field; /* NULL if it is worked out */
    enum summary summary;
} METRICS[METRIC_COUNT];

/* The summary of each metric, which is never SUMMARY_WORST. */
void metrics_find_summaries(const struct collector_specs *collectors,
                            enum summary summaries[METRIC_COUNT]);

/* Finds a measurement by its name. A prefix may not end in a letter: nfsstat is not fsstat. */
bool measurement_find(struct span name, enum checked_measurement *measurement);

/* Whether it has states or running counts, which hold beyond a sample, and not only rates. */
bool measurement_has_state(enum checked_measurement measurement);

/* Reads a valid line's fields as metrics. Those that it does not give are NAN. */
void metrics_read(struct span fields, double values[METRIC_COUNT]);
