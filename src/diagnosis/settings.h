/* The checks by name, with their settings: [diagnosis] and each [check NAME]. */
#pragma once

#include "config/setting_types.h"

/* Findings of one severity are listed in this order. */
enum check_id {
    CHECK_UNRESPONSIVE,
    CHECK_REDUNDANCY,
    CHECK_SMART,
    CHECK_ERRORS,
    CHECK_SPACE,
    CHECK_SLOW_DRIVE,
    CHECK_TAIL_LATENCY,
    CHECK_STALLS,
    CHECK_OVERLOADED_DRIVE,
    CHECK_LATENCY_SPIKE,
    CHECK_TEMPERATURE,
    CHECK_PCIE,
    CHECK_IO_LIMIT,
    CHECK_NFS,
    CHECK_CEPH,
    CHECK_STORPOOL,
    CHECK_ONTAP,
    CHECK_MEMORY,
    CHECK_CPU_PRESSURE,
    CHECK_INTERRUPTS,
    CHECK_NETWORK,
    CHECK_CLOCK,
    CHECK_REBOOT,
    CHECK_DELIVERY,
    CHECK_GAPS,
    CHECK_ID_COUNT,
};

/* Each member's name is that of its check, and then its key. Latencies are durations. */
struct thresholds {
    int64_t unresponsive_time;
    double smart_wear_percent;
    double smart_spare_percent;
    double smart_pending_sectors;
    double smart_reallocated_sectors;
    int64_t errors_hold;
    double errors_io_errors;
    double capacity_percent;
    double capacity_critical_percent;
    int64_t capacity_full_within;
    double slow_drive_peer_factor;
    double slow_drive_steady_factor;
    double slow_drive_past_factor;
    int64_t slow_drive_disk_limit;
    int64_t slow_drive_ssd_limit;
    double tail_latency_percent;
    double stalls_count;
    double overloaded_drive_factor;
    double latency_spike_factor;
    double latency_spike_load_factor;
    double temperature_disk;
    double temperature_ssd;
    double pcie_errors;
    double io_limit_percent;
    double nfs_factor;
    double ceph_full_percent;
    double storpool_stuck_requests;
    double ontap_disk_iops;
    int64_t ontap_disk_throughput;
    int64_t ontap_latency;
    double ontap_busy;
    double ontap_full;
    double ontap_queue_factor;
    double memory_pressure_percent;
    double cpu_pressure_percent;
    double interrupts_percent;
    double network_carrier_changes;
    double network_errors;
    double network_dropped_percent;
    int64_t clock_time;
    int64_t delivery_behind;
    int64_t gaps_time;
};

struct check_description {
    const char *name;
    const char *title;
    const char *needs; /* why it had no data; NULL if most nodes have nothing for it to check */
    const struct setting *thresholds; /* rows for a struct thresholds; may be NULL */
};

extern const struct check_description NODE_CHECKS[CHECK_ID_COUNT];

/* The parts of checks that may lack data by themselves. */
enum check_part_id {
    PART_HUNG_DRIVES,
    PART_MAPPER_REDUNDANCY,
    PART_FAILED_REQUESTS,
    PART_KERNEL_COUNTS,
    PART_MEDIA_ERRORS,
    PART_FILE_SYSTEM_SPACE,
    PART_THIN_POOLS,
    PART_PEERS,
    PART_PAST,
    PART_MEMORY_PRESSURE,
    PART_LINK_FLAPS,
    PART_PACKET_ERRORS,
    PART_COUNT,
};

struct check_part {
    const char *name; /* in the field `checked` of node_health */
    enum check_id check;
    const char *measurement; /* whose points are enough for it; NULL if its check decides */
    const char *title;
    const char *needs;
};

extern const struct check_part CHECK_PARTS[PART_COUNT];

struct check_choice {
    bool enabled;
    struct strlist exclude; /* patterns for subjects and serial numbers */
};

struct diagnosis_settings {
    enum switch_or_auto enabled;
    struct strlist command;
    struct check_choice checks[CHECK_ID_COUNT];
    struct thresholds thresholds;
};

/* The check of this name, or CHECK_ID_COUNT. */
enum check_id check_named(struct span name);

/* The same for a name that the user has typed. The error suggests the nearest one. */
bool check_require(const char *name, enum check_id *check, struct error *error);

/* The tables of [diagnosis], and of a [check NAME]. */
struct settings diagnosis_section(struct diagnosis_settings *settings);
struct settings check_section(struct diagnosis_settings *settings, enum check_id check);

/* Gives a zeroed one its defaults. */
void diagnosis_settings_init(struct diagnosis_settings *settings);
void diagnosis_settings_free(struct diagnosis_settings *settings);
