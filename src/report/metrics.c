#include "report/metrics.h"

#include <ctype.h>
#include <math.h>

/* Every host drops a few packets a second that are of a protocol or VLAN which it does not know. */
#define MIN_DROP_RATE 10.0

const struct measurement_info MEASUREMENTS[MEASUREMENT_COUNT] = {
    [OF_CGROUP] = {"cgroupstat", {"cgroup"}},      [OF_CPU] = {"cpustat", {"cpu"}},
    [OF_DRIVE] = {"diskiostat", {"device"}},       [OF_HARDWARE] = {"drivestat", {"device"}},
    [OF_FILE_SYSTEM] = {"fsstat", {"mountpoint"}}, [OF_HOST] = {"hoststat", {"hostname"}},
    [OF_INTERFACE] = {"netstat", {"network"}},     [OF_LINK] = {"linkstat", {"network"}},
    [OF_MAPPER] = {"dmstat", {"volume"}},          [OF_ARRAY] = {"mdstat", {"device"}},
    [OF_SMART] = {"smartstat", {"device"}},        [OF_AGENT] = {"statspool", {"queue", "child"}},
    [OF_VOLUME] = {"iostat", {"volume"}},          [OF_ZFS] = {"zfsstat", {"pool"}},
};

const struct metric_info METRICS[METRIC_COUNT] = {
    [METRIC_ACTIVE] = {"active", SUMMARY_WORST},
    [METRIC_BACKLOG_AGE] = {"backlog_age", SUMMARY_WORST},
    [METRIC_CARRIER_CHANGES] = {"carrier_changes", SUMMARY_WORST},
    [METRIC_CRC_ERRORS] = {"crc_errors", SUMMARY_WORST},
    [METRIC_DATA_PERCENT] = {"data_percent", SUMMARY_WORST},
    [METRIC_DEGRADED] = {"degraded", SUMMARY_WORST},
    [METRIC_DISCARDS] = {"discards", SUMMARY_NONE},
    [METRIC_ERRORS] = {"errors", SUMMARY_WORST},
    [METRIC_FAILED] = {"failed", SUMMARY_WORST},
    [METRIC_FLUSHES] = {"flushes", SUMMARY_NONE},
    [METRIC_HEALTHY] = {"healthy", SUMMARY_WORST},
    [METRIC_IN_FLIGHT] = {"in_flight", SUMMARY_NONE},
    [METRIC_INODES_TOTAL] = {"inodes_total", SUMMARY_NONE},
    [METRIC_INODES_USED] = {"inodes_used", SUMMARY_NONE},
    [METRIC_IO_ERRORS] = {"io_errors", SUMMARY_WORST},
    [METRIC_IO_TIMEOUTS] = {"io_timeouts", SUMMARY_WORST},
    [METRIC_IRQ] = {"irq", SUMMARY_NONE},
    [METRIC_LOST] = {"lost", SUMMARY_WORST},
    [METRIC_MEDIA_ERRORS] = {"media_errors", SUMMARY_WORST},
    [METRIC_MEMBERS] = {"members", SUMMARY_NONE},
    [METRIC_MEMBERS_UP] = {"members_up", SUMMARY_NONE},
    [METRIC_MEMORY_ERRORS_UNCORRECTED] = {"memory_errors_uncorrected", SUMMARY_WORST},
    [METRIC_METADATA_PERCENT] = {"metadata_percent", SUMMARY_WORST},
    [METRIC_ONLINE] = {"online", SUMMARY_WORST},
    [METRIC_OOM_KILLS] = {"oom_kills", SUMMARY_WORST},
    [METRIC_PATHS] = {"paths", SUMMARY_NONE},
    [METRIC_PATHS_UP] = {"paths_up", SUMMARY_NONE},
    [METRIC_PENDING_SECTORS] = {"pending_sectors", SUMMARY_WORST},
    [METRIC_PRESSURE_MEMORY_SOME] = {"pressure_memory_some", SUMMARY_MEAN},
    [METRIC_READ_BYTES] = {"read_bytes", SUMMARY_NONE},
    [METRIC_READ_ONLY] = {"read_only", SUMMARY_WORST},
    [METRIC_READS] = {"reads", SUMMARY_MEAN},
    [METRIC_REALLOCATED_SECTORS] = {"reallocated_sectors", SUMMARY_WORST},
    [METRIC_RESTARTS] = {"restarts", SUMMARY_WORST},
    [METRIC_RX_DROPPED] = {"rxDropped", SUMMARY_NONE},
    [METRIC_RX_ERRORS] = {"rxErrors", SUMMARY_NONE},
    [METRIC_RX_PACKETS] = {"rxPackets", SUMMARY_NONE},
    [METRIC_SOFTIRQ] = {"softirq", SUMMARY_NONE},
    [METRIC_SPOOL_STALLED_SECONDS] = {"spool_stalled_seconds", SUMMARY_WORST},
    [METRIC_STALLED] = {"stalled", SUMMARY_WORST},
    [METRIC_STATE] = {"state", SUMMARY_WORST},
    [METRIC_SYNC_PERCENT] = {"sync_percent", SUMMARY_WORST},
    [METRIC_TROUBLED] = {"troubled", SUMMARY_WORST},
    [METRIC_TX_DROPPED] = {"txDropped", SUMMARY_NONE},
    [METRIC_TX_ERRORS] = {"txErrors", SUMMARY_NONE},
    [METRIC_TX_PACKETS] = {"txPackets", SUMMARY_NONE},
    [METRIC_UNRESPONSIVE] = {"unresponsive", SUMMARY_WORST},
    [METRIC_UNSPOOLED] = {"unspooled", SUMMARY_WORST},
    [METRIC_USED_PERCENT] = {"used_percent", SUMMARY_WORST},
    [METRIC_UTILIZATION] = {"utilization", SUMMARY_MEAN},
    [METRIC_WAIT] = {"wait", SUMMARY_NONE},
    [METRIC_WEAR_PERCENT] = {"wear_percent", SUMMARY_WORST},
    [METRIC_WRITE_BYTES] = {"write_bytes", SUMMARY_NONE},
    [METRIC_WRITES] = {"writes", SUMMARY_NONE},

    [METRIC_BYTES] = {NULL, SUMMARY_MEAN},
    [METRIC_DROPPED_PERCENT] = {NULL, SUMMARY_MEAN},
    [METRIC_HUNG] = {NULL, SUMMARY_MIN},
    [METRIC_INODES_PERCENT] = {NULL, SUMMARY_MAX},
    [METRIC_INTERRUPT_PERCENT] = {NULL, SUMMARY_MEAN},
    [METRIC_MEMBERS_DOWN] = {NULL, SUMMARY_MAX},
    [METRIC_PACKET_ERRORS] = {NULL, SUMMARY_MEAN},
    [METRIC_PATHS_DOWN] = {NULL, SUMMARY_MAX},
    [METRIC_REQUESTS] = {NULL, SUMMARY_MEAN},
    [METRIC_WAIT_TIME] = {NULL, SUMMARY_MEAN},
};

bool measurement_find(struct span name, enum checked_measurement *measurement)
{
    for (*measurement = 0; *measurement < MEASUREMENT_COUNT; ++*measurement) {
        struct span prefix = name;
        if (span_strip_suffix(&prefix, MEASUREMENTS[*measurement].name) &&
            (prefix.length == 0 || !isalpha((unsigned char)prefix.data[prefix.length - 1])))
            return true;
    }
    return false;
}

bool measurement_has_state(enum checked_measurement measurement)
{
    return measurement != OF_CPU && measurement != OF_DRIVE && measurement != OF_INTERFACE &&
           measurement != OF_VOLUME;
}

void metrics_find_summaries(const struct collector_specs *collectors,
                            enum summary summaries[METRIC_COUNT])
{
    struct catalogue catalogue = {0};

    collector_specs_describe(collectors, &catalogue);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct field_info *field = NULL;
        summaries[metric] = METRICS[metric].summary;
        if (summaries[metric] != SUMMARY_WORST)
            continue;
        for (size_t i = 0; field == NULL && i < MEASUREMENT_COUNT; i++)
            field = catalogue_find_field(&catalogue, span_of(MEASUREMENTS[i].name),
                                         METRICS[metric].field);
        summaries[metric] = field != NULL && field->lower_is_worse ? SUMMARY_MIN : SUMMARY_MAX;
    }
    catalogue_free(&catalogue);
}

static int compare_field(const void *key, const void *row)
{
    const struct span *name = key;
    const char *field = ((const struct metric_info *)row)->field;
    const int order = strncmp(name->data, field, name->length);

    return order != 0 ? order : -(int)(unsigned char)field[name->length];
}

/* Older kernels do not count discards and flushes. */
static double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

/* NAN passes through the arithmetic, so a value is worked out only from a point that has its parts.
 */
static void derive(double values[METRIC_COUNT])
{
    const double requests = values[METRIC_READS] + values[METRIC_WRITES];
    const double completed =
        requests + or_zero(values[METRIC_DISCARDS]) + or_zero(values[METRIC_FLUSHES]);
    const double dropped = values[METRIC_RX_DROPPED] + values[METRIC_TX_DROPPED];
    const double packets = values[METRIC_RX_PACKETS] + values[METRIC_TX_PACKETS];

    values[METRIC_REQUESTS] = requests;
    values[METRIC_BYTES] = values[METRIC_READ_BYTES] + values[METRIC_WRITE_BYTES];
    values[METRIC_WAIT_TIME] = values[METRIC_WAIT] * requests;
    values[METRIC_HUNG] = values[METRIC_IN_FLIGHT] * (completed > 0 ? 0 : 1);
    values[METRIC_DROPPED_PERCENT] =
        dropped < MIN_DROP_RATE ? 0 : 100 * dropped / (packets + dropped);
    values[METRIC_PACKET_ERRORS] = values[METRIC_RX_ERRORS] + values[METRIC_TX_ERRORS];
    values[METRIC_INODES_PERCENT] = 100 * values[METRIC_INODES_USED] / values[METRIC_INODES_TOTAL];
    values[METRIC_INTERRUPT_PERCENT] = values[METRIC_IRQ] + values[METRIC_SOFTIRQ];
    values[METRIC_MEMBERS_DOWN] = values[METRIC_MEMBERS] - values[METRIC_MEMBERS_UP];
    values[METRIC_PATHS_DOWN] = values[METRIC_PATHS] - values[METRIC_PATHS_UP];
}

void metrics_read(struct span fields, double values[METRIC_COUNT])
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        values[metric] = NAN;
    for (struct field field; line_next_field(&fields, &field);) {
        const struct metric_info *row =
            bsearch(&field.name, METRICS, FIELD_METRIC_COUNT, sizeof *METRICS, compare_field);
        if (row != NULL && field.type != FIELD_STRING)
            values[row - METRICS] = line_field_number(&field);
    }
    derive(values);
}
