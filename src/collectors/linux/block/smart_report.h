/* Turns a report of `smartctl -j` into one set of values for NVMe, SATA and SAS drives. */
#pragma once

#include "base/codec/json_read.h"

/* A value that the drive does not give is NAN. */
struct smart_health {
    double healthy; /* 1 or 0: the drive's own verdict */
    double temperature;
    double power_on_hours;
    double wear_percent;
    double spare_percent;
    double media_errors;
    double reallocated_sectors;
    double pending_sectors;
    double crc_errors;
    double written_bytes;
    double throttled_seconds;
    double unsafe_shutdowns;
    double self_test_failed; /* 1 or 0 */
};

/* The report in what smartctl printed, which the caller releases. NULL if there is none. */
json_t *smart_report_parse(struct span output);

/* Takes any JSON, or NULL. */
struct smart_health smart_report_health(const json_t *report);

/* The drive's model, or NULL. It lasts as long as the report. */
const char *smart_report_model(const json_t *report);

/* What tells apart units that may share a serial number, or NULL. The caller frees it. */
char *smart_report_unit_id(const json_t *report);

/* Whether smartctl left the drive alone because it was spun down. */
bool smart_report_is_standby(const json_t *report);

/* smartctl's first error message, or NULL. It lasts as long as the report. */
const char *smart_report_error(const json_t *report);
