/*
 * smartctl gives the verdict, temperature and power-on time in one form for every drive. The rest
 * depends on the protocol. For ATA, the standard Device Statistics log comes first. Without it,
 * vendor attributes serve.
 */
#include "collectors/linux/block/smart_report.h"

#include "base/clock.h"
#include "collectors/linux/block/smart_attributes.h"
#include "host/kernel_reader.h"

#define NVME_DATA_UNIT 512000.0
#define GIGABYTE 1e9

/* The results of a self-test that are failures. 0 is a pass, and any other was not completed. */
enum {
    ATA_RESULT_UNIT = 16, /* the result is the upper half of a byte */
    ATA_FIRST_FAILURE = 3,
    ATA_LAST_FAILURE = 8,
    NVME_FIRST_FAILURE = 5,
    NVME_LAST_FAILURE = 7,
    SCSI_FIRST_FAILURE = 3,
    SCSI_LAST_FAILURE = 7,
    SCSI_SELF_TEST_COUNT = 20,
};

/* A value in the Device Statistics log. */
struct ata_statistic {
    int page;
    int offset;
};

static const struct ata_statistic SECTORS_WRITTEN = {1, 0x18};
static const struct ata_statistic REALLOCATED_SECTORS = {3, 0x20};
static const struct ata_statistic REALLOCATION_CANDIDATES = {3, 0x38};
static const struct ata_statistic UNCORRECTABLE_ERRORS = {4, 0x08};
static const struct ata_statistic INTERFACE_CRC_ERRORS = {6, 0x18};
static const struct ata_statistic ENDURANCE_USED = {7, 0x08};

static double number_in(const json_t *object, const char *outer, const char *key)
{
    return json_get_number(json_object_get(object, outer), key);
}

static const json_t *member_in(const json_t *object, const char *outer, const char *key)
{
    return json_object_get(json_object_get(object, outer), key);
}

static double first_known(double preferred, double otherwise)
{
    return isnan(preferred) ? otherwise : preferred;
}

static double ata_statistic(const json_t *report, struct ata_statistic wanted)
{
    const json_t *pages = member_in(report, "ata_device_statistics", "pages");

    for (size_t i = 0; i < json_array_size(pages); i++) {
        const json_t *page = json_array_get(pages, i);
        const json_t *table = json_object_get(page, "table");
        if (json_get_number(page, "number") != wanted.page)
            continue;
        for (size_t j = 0; j < json_array_size(table); j++)
            if (json_get_number(json_array_get(table, j), "offset") == wanted.offset)
                return json_get_number(json_array_get(table, j), "value");
    }
    return NAN;
}

static double ata_value(const json_t *report, struct ata_statistic statistic,
                        enum smart_attribute attribute)
{
    return first_known(ata_statistic(report, statistic), smart_attribute(report, attribute));
}

/* Self-tests are added from the newest to the oldest. */
struct self_tests {
    double failed;
    bool has_passed;
    bool has_passed_long;
};

/* Passing a short test does not make up for failing a long one, which reads all of the drive. */
static void add_self_test(struct self_tests *tests, double code, bool passed, bool failed)
{
    /* In all three protocols a long test is number 2, with flags from the third bit up. */
    const bool is_long = fmod(code, 4) == 2;

    if (failed && !(is_long ? tests->has_passed_long : tests->has_passed))
        tests->failed = 1;
    else if (isnan(tests->failed))
        tests->failed = 0;
    tests->has_passed |= passed;
    tests->has_passed_long |= passed && is_long;
}

static double ata_self_test_failed(const json_t *report)
{
    const json_t *log = member_in(report, "ata_smart_self_test_log", "standard");
    const json_t *table = json_object_get(log, "table");
    struct self_tests tests = {log != NULL ? 0 : NAN};

    for (size_t i = 0; i < json_array_size(table); i++) {
        const json_t *test = json_array_get(table, i);
        const double result = floor(number_in(test, "status", "value") / ATA_RESULT_UNIT);
        add_self_test(&tests, number_in(test, "type", "value"), result == 0,
                      result >= ATA_FIRST_FAILURE && result <= ATA_LAST_FAILURE);
    }
    return tests.failed;
}

static double nvme_self_test_failed(const json_t *report)
{
    const json_t *log = json_object_get(report, "nvme_self_test_log");
    const json_t *table = json_object_get(log, "table");
    struct self_tests tests = {log != NULL ? 0 : NAN};

    for (size_t i = 0; i < json_array_size(table); i++) {
        const json_t *test = json_array_get(table, i);
        const double result = number_in(test, "self_test_result", "value");
        add_self_test(&tests, number_in(test, "self_test_code", "value"), result == 0,
                      result >= NVME_FIRST_FAILURE && result <= NVME_LAST_FAILURE);
    }
    return tests.failed;
}

static double scsi_self_test_failed(const json_t *report)
{
    struct self_tests tests = {NAN};

    for (unsigned i = 0; i < SCSI_SELF_TEST_COUNT; i++) {
        char *key = xformat("scsi_self_test_%u", i);
        const json_t *test = json_object_get(report, key);
        const double result = number_in(test, "result", "value");
        if (test != NULL)
            add_self_test(&tests, number_in(test, "code", "value"), result == 0,
                          result >= SCSI_FIRST_FAILURE && result <= SCSI_LAST_FAILURE);
        free(key);
    }
    return tests.failed;
}

static void read_ata(const json_t *report, struct smart_health *health)
{
    health->wear_percent = ata_value(report, ENDURANCE_USED, ATTRIBUTE_WEAR);
    health->media_errors = ata_value(report, UNCORRECTABLE_ERRORS, ATTRIBUTE_MEDIA_ERRORS);
    health->reallocated_sectors = ata_value(report, REALLOCATED_SECTORS, ATTRIBUTE_REALLOCATED);
    health->pending_sectors = ata_value(report, REALLOCATION_CANDIDATES, ATTRIBUTE_PENDING);
    health->crc_errors = ata_value(report, INTERFACE_CRC_ERRORS, ATTRIBUTE_CRC_ERRORS);
    health->written_bytes =
        first_known(ata_statistic(report, SECTORS_WRITTEN) * smart_sector_size(report),
                    smart_attribute(report, ATTRIBUTE_WRITTEN_BYTES));
    health->unsafe_shutdowns = smart_attribute(report, ATTRIBUTE_UNSAFE_SHUTDOWNS);
    health->self_test_failed = ata_self_test_failed(report);
}

/*
 * A drive counts the seconds of its two levels of throttling only if it has thresholds for them,
 * and smartctl has those only in its text. Others throttle from their warning temperature on, and
 * count minutes. The two kinds of time may overlap.
 */
static double nvme_throttled_seconds(const json_t *report, const json_t *log)
{
    const json_t *lines = member_in(report, "smartctl", "output");
    const double hot_minutes = json_get_number(log, "warning_temp_time") +
                               first_known(json_get_number(log, "critical_comp_time"), 0);
    double seconds = NAN;

    for (size_t i = 0; i < json_array_size(lines); i++) {
        const char *line = json_string_value(json_array_get(lines, i));
        struct span rest = span_of(line != NULL ? line : "");
        if (span_strip_prefix(&rest, "Thermal Temp. 1 Total Time:") ||
            span_strip_prefix(&rest, "Thermal Temp. 2 Total Time:"))
            seconds = first_known(seconds, 0) + kernel_parse_number(span_trim(rest));
    }
    return fmax(seconds, hot_minutes * MINUTE / SECOND);
}

static void read_nvme(const json_t *report, const json_t *log, struct smart_health *health)
{
    health->wear_percent = json_get_number(log, "percentage_used");
    health->spare_percent = json_get_number(log, "available_spare");
    health->media_errors = json_get_number(log, "media_errors");
    health->written_bytes = json_get_number(log, "data_units_written") * NVME_DATA_UNIT;
    health->throttled_seconds = nvme_throttled_seconds(report, log);
    health->unsafe_shutdowns = json_get_number(log, "unsafe_shutdowns");
    health->self_test_failed = nvme_self_test_failed(report);
}

static void read_scsi(const json_t *report, struct smart_health *health)
{
    static const char *const OPERATIONS[] = {"read", "write", "verify"};
    const json_t *log = json_object_get(report, "scsi_error_counter_log");
    const char *gigabytes = json_get_text(json_object_get(log, "write"), "gigabytes_processed");

    for (size_t i = 0; i < COUNT_OF(OPERATIONS); i++) {
        const double errors = number_in(log, OPERATIONS[i], "total_uncorrected_errors");
        if (!isnan(errors))
            health->media_errors = first_known(health->media_errors, 0) + errors;
    }
    health->wear_percent = json_get_number(report, "scsi_percentage_used_endurance_indicator");
    health->reallocated_sectors = json_get_number(report, "scsi_grown_defect_list");
    /* The second name is that of smartctl 7.0 to 7.2. */
    health->pending_sectors = first_known(number_in(report, "scsi_pending_defects", "count"),
                                          number_in(report, "pending_defects", "count"));
    health->self_test_failed = scsi_self_test_failed(report);
    health->written_bytes = round(kernel_parse_number(span_of(gigabytes)) * GIGABYTE);
}

/* Up to 7.2, smartctl prints "Pending defect count:" before the JSON of a drive with that log. */
json_t *smart_report_parse(struct span output)
{
    const char *start = output.length > 0 ? memchr(output.data, '{', output.length) : NULL;
    json_error_t syntax;

    return start != NULL ? json_parse_span(span_between(start, span_end(output)), 0, &syntax)
                         : NULL;
}

struct smart_health smart_report_health(const json_t *report)
{
    const json_t *passed = json_object_get(json_object_get(report, "smart_status"), "passed");
    const json_t *nvme_log = json_object_get(report, "nvme_smart_health_information_log");
    const double temperature = number_in(report, "temperature", "current");
    struct smart_health health = {
        .healthy = json_is_boolean(passed) ? (double)json_is_true(passed) : NAN,
        /* smartctl prints 0 for a SCSI drive that has no sensor. */
        .temperature = temperature != 0 ? temperature : NAN,
        .power_on_hours = number_in(report, "power_on_time", "hours"),
        .wear_percent = NAN,
        .spare_percent = NAN,
        .media_errors = NAN,
        .reallocated_sectors = NAN,
        .pending_sectors = NAN,
        .crc_errors = NAN,
        .written_bytes = NAN,
        .throttled_seconds = NAN,
        .unsafe_shutdowns = NAN,
        .self_test_failed = NAN,
    };

    if (nvme_log != NULL)
        read_nvme(report, nvme_log, &health);
    else if (json_object_get(report, "ata_smart_attributes") != NULL ||
             json_object_get(report, "ata_device_statistics") != NULL ||
             json_object_get(report, "ata_smart_self_test_log") != NULL)
        read_ata(report, &health);
    else
        read_scsi(report, &health);
    return health;
}

/* smartctl 7.3 moved a SCSI drive's model to a key of its own. */
const char *smart_report_model(const json_t *report)
{
    return json_get_text_or(report, "model_name", json_get_string(report, "scsi_model_name"));
}

char *smart_report_unit_id(const json_t *report)
{
    const char *scsi_id = json_get_string(report, "logical_unit_id");
    const double ata_id = number_in(report, "wwn", "id");

    if (scsi_id != NULL)
        return xstrdup(scsi_id);
    return isnan(ata_id) ? NULL : xformat("%.0f", ata_id);
}

/* The message is "Device is in STANDBY mode, exit(2)", with one of many names for the mode. */
bool smart_report_is_standby(const json_t *report)
{
    const json_t *messages = member_in(report, "smartctl", "messages");

    for (size_t i = 0; i < json_array_size(messages); i++) {
        struct span text = span_of(json_get_text(json_array_get(messages, i), "string"));
        if (span_strip_prefix(&text, "Device is in ") && span_contains(text, "exit("))
            return true;
    }
    return false;
}

const char *smart_report_error(const json_t *report)
{
    const json_t *messages = member_in(report, "smartctl", "messages");

    for (size_t i = 0; i < json_array_size(messages); i++) {
        const json_t *message = json_array_get(messages, i);
        if (strcmp(json_get_text(message, "severity"), "error") == 0)
            return json_get_string(message, "string");
    }
    return NULL;
}
