#include "report/checks.h"

#define HUNG_TIME (15 * SECOND)
#define SUSTAINED (30 * SECOND)

#define SEE_KERNEL_LOG "Look for resets and timeouts in the kernel's log. "
#define REPLACE_DRIVE "Check that its data has another copy, and replace the drive."
#define RESTORE_PATH "Check the cables, the HBA and the switch port of the path that is down."
#define REBUILD \
    "Replace the missing member, or let the rebuild finish. Another failure may lose data."
#define NO_PEERS "no two drives of one model were active together"
#define NO_DMSTAT "no points of dmstat, which is off by default"
#define NO_SMARTSTAT "no points of smartstat, which is off by default"
#define SEE_STATUS "Run \"statspool status\" for the cause."

// clang-format off
static const struct rule UNRESPONSIVE[] = {
    {RULE_ZERO, OF_HARDWARE, METRIC_ONLINE, 0, 0, SEVERITY_CRITICAL,
     "the kernel has taken the drive offline", SEE_KERNEL_LOG "Reseat or replace the drive."},
    {RULE_AT_LEAST, OF_DRIVE, METRIC_HUNG, 1, HUNG_TIME, SEVERITY_CRITICAL,
     "requests are hung: {} in flight, and none completes",
     SEE_KERNEL_LOG "Take the drive out of service if it does not recover."},
    {RULE_AT_LEAST, OF_VOLUME, METRIC_HUNG, 1, HUNG_TIME, SEVERITY_CRITICAL,
     "requests are hung: {} in flight, and none completes",
     "Check the drives, paths or cluster that hold the volume."},
    {RULE_AT_LEAST, OF_FILE_SYSTEM, METRIC_UNRESPONSIVE, 1, 0, SEVERITY_CRITICAL,
     "the file system does not answer", "Check its server, or the devices that hold it."},
    {RULE_AT_LEAST, OF_MAPPER, METRIC_UNRESPONSIVE, 1, HUNG_TIME, SEVERITY_CRITICAL,
     "the device does not give its status", "Check the drives that hold it and its metadata."},
    {RULE_AT_LEAST, OF_HARDWARE, METRIC_UNRESPONSIVE, 1, 0, SEVERITY_WARNING,
     "the drive does not answer queries", SEE_KERNEL_LOG "Check the drive and its cable."},
    {RULE_AT_LEAST, OF_SMART, METRIC_UNRESPONSIVE, 1, 0, SEVERITY_WARNING,
     "the drive gives no SMART report", SEE_STATUS},
    {0},
};

static const struct rule REDUNDANCY[] = {
    {RULE_ZERO, OF_ARRAY, METRIC_ACTIVE, 0, SUSTAINED, SEVERITY_CRITICAL,
     "the array is inactive or broken", "See \"mdadm --detail\" for the members that it lacks."},
    {RULE_AT_LEAST, OF_ARRAY, METRIC_DEGRADED, 1, 0, SEVERITY_CRITICAL,
     "the array is degraded, with {} of its members missing or being rebuilt", REBUILD},
    {RULE_AT_LEAST, OF_MAPPER, METRIC_DEGRADED, 1, 0, SEVERITY_CRITICAL,
     "the RAID volume is degraded, with {} of its members missing", REBUILD},
    {RULE_AT_LEAST, OF_ZFS, METRIC_STATE, 1, 0, SEVERITY_CRITICAL,
     "the pool is degraded or worse: its state is {}, and not ONLINE",
     "See \"zpool status\" for the device at fault."},
    {RULE_AT_LEAST, OF_MAPPER, METRIC_PATHS_DOWN, 1, 0, SEVERITY_CRITICAL,
     "the multipath device has lost {} of its paths", RESTORE_PATH},
    {RULE_AT_LEAST, OF_HARDWARE, METRIC_PATHS_DOWN, 1, 0, SEVERITY_WARNING,
     "the drive has lost {} of its paths", RESTORE_PATH},
    {RULE_AT_LEAST, OF_LINK, METRIC_MEMBERS_DOWN, 1, 0, SEVERITY_WARNING,
     "the bond has lost {} of its members",
     "See /proc/net/bonding for the member that is down, and check its cable and switch port."},
    {0},
};

static const struct rule SMART[] = {
    {RULE_ZERO, OF_SMART, METRIC_HEALTHY, 0, 0, SEVERITY_CRITICAL,
     "SMART says that the drive is failing", REPLACE_DRIVE},
    {RULE_AT_LEAST, OF_SMART, METRIC_WEAR_PERCENT, 90, 0, SEVERITY_WARNING,
     "wear has used {}% of the drive's rated life", "Plan to replace the drive."},
    {0},
};

static const struct rule ERRORS[] = {
    {RULE_RISES, OF_SMART, METRIC_MEDIA_ERRORS, 1, 0, SEVERITY_CRITICAL,
     "media errors rose by {}", REPLACE_DRIVE},
    {RULE_RISES, OF_SMART, METRIC_PENDING_SECTORS, 1, 0, SEVERITY_WARNING,
     "unreadable sectors rose by {}", REPLACE_DRIVE},
    {RULE_RISES, OF_SMART, METRIC_REALLOCATED_SECTORS, 1, 0, SEVERITY_WARNING,
     "reallocated sectors rose by {}", "Plan to replace the drive if the count keeps rising."},
    {RULE_RISES, OF_SMART, METRIC_CRC_ERRORS, 1, 0, SEVERITY_WARNING,
     "CRC errors on the interface rose by {}", "Reseat the drive, and check its cable."},
    {RULE_RISES, OF_HARDWARE, METRIC_IO_ERRORS, 5, 5 * MINUTE, SEVERITY_WARNING,
     "I/O errors rose by {}", SEE_KERNEL_LOG "Check the drive with smartctl."},
    {RULE_RISES, OF_HARDWARE, METRIC_IO_TIMEOUTS, 1, 0, SEVERITY_WARNING,
     "commands that timed out rose by {}", SEE_KERNEL_LOG "Check the drive and its cable."},
    {RULE_RISES, OF_FILE_SYSTEM, METRIC_ERRORS, 1, 0, SEVERITY_CRITICAL,
     "file system errors rose by {}", "See the kernel's log, and check the file system."},
    {RULE_RISES, OF_FILE_SYSTEM, METRIC_READ_ONLY, 1, 0, SEVERITY_CRITICAL,
     "the file system became read-only", "Unless that was meant, see the kernel's log."},
    {RULE_RISES, OF_HOST, METRIC_MEMORY_ERRORS_UNCORRECTED, 1, 0, SEVERITY_CRITICAL,
     "uncorrected memory errors rose by {}", "Find the module in the kernel's log, and replace it."},
    {0},
};

static const struct rule CAPACITY[] = {
    {RULE_AT_LEAST, OF_MAPPER, METRIC_FAILED, 1, 0, SEVERITY_CRITICAL,
     "the thin pool is full, read-only or failed", "See \"lvs\", and extend or repair the pool."},
    {0},
};

static const struct rule MEMORY[] = {
    {RULE_RISES, OF_HOST, METRIC_OOM_KILLS, 1, 0, SEVERITY_CRITICAL,
     "OOM kills rose by {}", "The kernel's log names each process. Free memory, or add some."},
    {RULE_RISES, OF_CGROUP, METRIC_OOM_KILLS, 1, 0, SEVERITY_WARNING,
     "OOM kills in this cgroup rose by {}", "Compare its memory limit with what it needs."},
    {RULE_AT_LEAST, OF_HOST, METRIC_PRESSURE_MEMORY_SOME, 10, SUSTAINED, SEVERITY_WARNING,
     "memory pressure: tasks waited for memory {}% of the time",
     "Find the cgroups that have grown, with \"statspool history memstat total_rss\"."},
    {0},
};

static const struct rule INTERRUPTS[] = {
    {RULE_AT_LEAST, OF_CPU, METRIC_INTERRUPT_PERCENT, 80, SUSTAINED, SEVERITY_WARNING,
     "this CPU spent {}% of its time on interrupts",
     "Find the device in /proc/interrupts, and spread its queues over more CPUs."},
    {0},
};

static const struct rule NETWORK[] = {
    {RULE_RISES, OF_LINK, METRIC_CARRIER_CHANGES, 3, 10 * MINUTE, SEVERITY_WARNING,
     "the link flaps: its carrier changed {} times",
     "Check the cable, the transceivers and the switch port."},
    {RULE_AT_LEAST, OF_INTERFACE, METRIC_PACKET_ERRORS, 1, SUSTAINED, SEVERITY_WARNING,
     "packet errors at {} a second",
     "See \"ethtool -S\" for the kind. Check the cable, and the MTU at both ends."},
    {RULE_AT_LEAST, OF_INTERFACE, METRIC_DROPPED_PERCENT, 0.5, SUSTAINED, SEVERITY_WARNING,
     "{}% of packets are dropped",
     "See \"ethtool -S\" for the cause. Larger rings or more queues may help."},
    {0},
};

static const struct rule DELIVERY[] = {
    {RULE_RISES, OF_AGENT, METRIC_LOST, 1, 0, SEVERITY_CRITICAL,
     "points that were lost to this endpoint rose by {}", SEE_STATUS},
    {RULE_RISES, OF_AGENT, METRIC_UNSPOOLED, 1, 0, SEVERITY_CRITICAL,
     "points that could not be written to the spool rose by {}", SEE_STATUS},
    {RULE_AT_LEAST, OF_AGENT, METRIC_STALLED, 1, MINUTE, SEVERITY_WARNING,
     "delivery is stalled: the endpoint takes no points", SEE_STATUS},
    {RULE_AT_LEAST, OF_AGENT, METRIC_BACKLOG_AGE, 300, 0, SEVERITY_WARNING,
     "delivery is {} s behind", SEE_STATUS},
    {RULE_RISES, OF_AGENT, METRIC_SPOOL_STALLED_SECONDS, 1, 0, SEVERITY_WARNING,
     "the spool's disk stalled for {} s", "Check the file system that holds the spool."},
    {RULE_RISES, OF_AGENT, METRIC_RESTARTS, 1, 0, SEVERITY_WARNING,
     "restarts after a crash or a hang rose by {}", "See the agent's log."},
    /* A sender's errors are its endpoint's, which the rules above report. */
    {RULE_AT_LEAST, OF_AGENT, METRIC_TROUBLED, 1, MINUTE, SEVERITY_WARNING,
     "this part of the agent reports an error", SEE_STATUS, "sender "},
    {0},
};

const struct node_check NODE_CHECKS[] = {
    {"unresponsive", "Hung requests", "no points of diskiostat, iostat or fsstat", UNRESPONSIVE,
     check_vanished_drives},
    {"redundancy", "Redundancy", "no array, pool or bond was seen, and there are " NO_DMSTAT,
     REDUNDANCY},
    {"smart", "SMART health and wear", NO_SMARTSTAT, SMART},
    {"errors", "I/O and media errors", "no error counts from drivestat, smartstat or fsstat", ERRORS},
    {"capacity", "Free space", "no points of fsstat or dmstat", CAPACITY, check_capacity},
    {"slow_drive", "Slow drives", NO_PEERS, NULL, check_slow_drives},
    {"overloaded_drive", "Overloaded drives", NO_PEERS, NULL, check_overloaded_drives},
    {"latency_spike", "Latency spikes", "no drive or volume was active for a minute",
     NULL, check_latency_spikes},
    {"memory", "Memory", "no points of hoststat or cgroupstat", MEMORY},
    {"interrupts", "Interrupts", "no points of cpustat", INTERRUPTS},
    {"network", "Network", "no points of netstat or linkstat", NETWORK},
    {"delivery", "Delivery", "no points of the agent's own measurement", DELIVERY},
    {"gaps", "Gaps in the history", "no points of cpustat, diskiostat, netstat or hoststat",
     NULL, check_gaps},
    {0},
};

const struct check_part CHECK_PARTS[] = {
    {"unresponsive", OF_DRIVE, "Hung and vanished drives", "no points of diskiostat"},
    {"redundancy", OF_MAPPER, "LVM RAID and dm-multipath", NO_DMSTAT},
    {"errors", OF_HARDWARE, "I/O errors", "no points of drivestat"},
    {"errors", OF_SMART, "Media errors", NO_SMARTSTAT},
    {"capacity", OF_FILE_SYSTEM, "Free space in file systems", "no points of fsstat"},
    {"capacity", OF_MAPPER, "Free space in thin pools", NO_DMSTAT},
    {"memory", OF_HOST, "Memory pressure", "no points of hoststat"},
    {"network", OF_LINK, "Link flaps", "no points of linkstat"},
    {"network", OF_INTERFACE, "Packet errors and drops", "no points of netstat"},
    {0},
};
// clang-format on

bool node_check_run(const struct node_check *check, const struct node_history *history,
                    struct findings *findings)
{
    bool has_data = false;

    findings->check = check->name;
    if (check->rules != NULL)
        has_data = rules_apply(check->rules, history, findings);
    if (check->function != NULL && check->function(history, findings))
        has_data = true;
    return has_data;
}
