/*
 * smartctl gives the verdict, temperature and power-on time in one form for every drive. The rest
 * depends on the protocol. For ATA, the standard Device Statistics log comes first. Without it,
 * vendor attributes are found by the names that smartctl's database gives them, since one
 * attribute number means different things on different drives.
 */
#include "collectors/linux/block/smart_report.h"

#include "host/kernel_reader.h"

#define NVME_DATA_UNIT 512000.0
#define GIGABYTE 1e9
#define DEFAULT_SECTOR_SIZE 512.0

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

enum attribute_form {
    FORM_RAW,
    FORM_SECTORS,
    FORM_32_MIB,
    FORM_GIB,
    FORM_LIFE_LEFT,     /* percent, in the normalized value */
    FORM_RAW_LIFE_LEFT, /* percent, in the raw value on drives whose normalized one stays at 100 */
};

/* Each list is in order of preference, and ends in a zeroed row. */
struct ata_attribute {
    const char *name;
    enum attribute_form form;
};

static const struct ata_attribute WEAR_ATTRIBUTES[] = {
    {"Percent_Lifetime_Remain", FORM_LIFE_LEFT},
    {"Percent_Life_Remaining", FORM_LIFE_LEFT},
    {"Remaining_Lifetime_Perc", FORM_RAW_LIFE_LEFT},
    {"SSD_Life_Left", FORM_RAW_LIFE_LEFT},
    {"Percent_Lifetime_Used", FORM_RAW},
    {"Media_Wearout_Indicator", FORM_LIFE_LEFT},
    {"Wear_Leveling_Count", FORM_LIFE_LEFT},
    {0},
};

/* Some drives have a Total_LBAs_Written that is not in sectors, beside one that names its unit. */
static const struct ata_attribute WRITTEN_ATTRIBUTES[] = {
    {"Host_Writes_32MiB", FORM_32_MIB},   {"Host_Writes_GiB", FORM_GIB},
    {"Lifetime_Writes_GiB", FORM_GIB},    {"Total_Writes_GiB", FORM_GIB},
    {"Total_LBAs_Written", FORM_SECTORS}, {0},
};

static const struct ata_attribute REALLOCATED_ATTRIBUTES[] = {
    {"Reallocated_Sector_Ct"}, {"Retired_Block_Count"}, {"Reallocate_NAND_Blk_Cnt"}, {0}};

static const struct ata_attribute PENDING_ATTRIBUTES[] = {
    {"Current_Pending_Sector"}, {"Pending_Sector_Count"}, {"Current_Pending_ECC_Cnt"}, {0}};

static const struct ata_attribute MEDIA_ERROR_ATTRIBUTES[] = {
    {"Reported_Uncorrect"}, {"Uncorrectable_Error_Cnt"}, {"Offline_Uncorrectable"}, {0}};

static const struct ata_attribute CRC_ATTRIBUTES[] = {
    {"UDMA_CRC_Error_Count"}, {"CRC_Error_Count"}, {"SATA_CRC_Error_Count"}, {0}};

static double number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

static double number_in(const json_t *object, const char *outer, const char *key)
{
    return number_at(json_object_get(object, outer), key);
}

static const json_t *array_in(const json_t *object, const char *outer, const char *key)
{
    return json_object_get(json_object_get(object, outer), key);
}

static double first_known(double preferred, double otherwise)
{
    return isnan(preferred) ? otherwise : preferred;
}

static double sector_size(const json_t *report)
{
    return first_known(number_at(report, "logical_block_size"), DEFAULT_SECTOR_SIZE);
}

static double ata_statistic(const json_t *report, struct ata_statistic wanted)
{
    const json_t *pages = array_in(report, "ata_device_statistics", "pages");

    for (size_t i = 0; i < json_array_size(pages); i++) {
        const json_t *page = json_array_get(pages, i);
        const json_t *table = json_object_get(page, "table");
        if (number_at(page, "number") != wanted.page)
            continue;
        for (size_t j = 0; j < json_array_size(table); j++)
            if (number_at(json_array_get(table, j), "offset") == wanted.offset)
                return number_at(json_array_get(table, j), "value");
    }
    return NAN;
}

/* Vendors pack several numbers into the 48 raw bits. smartctl's text starts with the main one. */
static double raw_value(const json_t *attribute)
{
    const json_t *raw = json_object_get(attribute, "raw");
    const char *text = json_get_string(raw, "string");

    if (text == NULL)
        return number_at(raw, "value");
    return kernel_parse_number((struct span){text, strcspn(text, " /")});
}

static double attribute_value(const json_t *report, const json_t *attribute,
                              enum attribute_form form)
{
    const double raw = raw_value(attribute);
    double life_left = number_at(attribute, "value");

    switch (form) {
    case FORM_RAW:
        return raw;
    case FORM_SECTORS:
        return raw * sector_size(report);
    case FORM_32_MIB:
        return raw * 32 * MIB;
    case FORM_GIB:
        return raw * GIB;
    case FORM_RAW_LIFE_LEFT:
        if (life_left == 100 && raw > 0)
            life_left = fmin(raw, 100);
        break;
    case FORM_LIFE_LEFT:
        break;
    }
    return life_left <= 100 ? 100 - life_left : NAN;
}

static double ata_attribute(const json_t *report, const struct ata_attribute *candidates)
{
    const json_t *table = array_in(report, "ata_smart_attributes", "table");

    for (const struct ata_attribute *wanted = candidates; wanted->name != NULL; wanted++) {
        for (size_t i = 0; i < json_array_size(table); i++) {
            const json_t *attribute = json_array_get(table, i);
            if (strcmp(json_get_text(attribute, "name"), wanted->name) == 0)
                return attribute_value(report, attribute, wanted->form);
        }
    }
    return NAN;
}

static double ata_value(const json_t *report, struct ata_statistic statistic,
                        const struct ata_attribute *candidates)
{
    return first_known(ata_statistic(report, statistic), ata_attribute(report, candidates));
}

static void read_ata(const json_t *report, struct smart_health *health)
{
    health->wear_percent = ata_value(report, ENDURANCE_USED, WEAR_ATTRIBUTES);
    health->media_errors = ata_value(report, UNCORRECTABLE_ERRORS, MEDIA_ERROR_ATTRIBUTES);
    health->reallocated_sectors = ata_value(report, REALLOCATED_SECTORS, REALLOCATED_ATTRIBUTES);
    health->pending_sectors = ata_value(report, REALLOCATION_CANDIDATES, PENDING_ATTRIBUTES);
    health->crc_errors = ata_value(report, INTERFACE_CRC_ERRORS, CRC_ATTRIBUTES);
    health->written_bytes =
        first_known(ata_statistic(report, SECTORS_WRITTEN) * sector_size(report),
                    ata_attribute(report, WRITTEN_ATTRIBUTES));
}

static void read_nvme(const json_t *log, struct smart_health *health)
{
    health->wear_percent = number_at(log, "percentage_used");
    health->spare_percent = number_at(log, "available_spare");
    health->media_errors = number_at(log, "media_errors");
    health->written_bytes = number_at(log, "data_units_written") * NVME_DATA_UNIT;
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
    health->wear_percent = number_at(report, "scsi_percentage_used_endurance_indicator");
    health->reallocated_sectors = number_at(report, "scsi_grown_defect_list");
    health->pending_sectors = number_in(report, "scsi_pending_defects", "count");
    health->written_bytes = round(kernel_parse_number(span_of(gigabytes)) * GIGABYTE);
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
    };

    if (nvme_log != NULL)
        read_nvme(nvme_log, &health);
    else if (json_object_get(report, "ata_smart_attributes") != NULL ||
             json_object_get(report, "ata_device_statistics") != NULL)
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

/* The message is "Device is in STANDBY mode, exit(2)", with one of many names for the mode. */
bool smart_report_is_standby(const json_t *report)
{
    const json_t *messages = array_in(report, "smartctl", "messages");

    for (size_t i = 0; i < json_array_size(messages); i++) {
        struct span text = span_of(json_get_text(json_array_get(messages, i), "string"));
        if (span_strip_prefix(&text, "Device is in ") && span_contains(text, "exit("))
            return true;
    }
    return false;
}

const char *smart_report_error(const json_t *report)
{
    const json_t *messages = array_in(report, "smartctl", "messages");

    for (size_t i = 0; i < json_array_size(messages); i++) {
        const json_t *message = json_array_get(messages, i);
        if (strcmp(json_get_text(message, "severity"), "error") == 0)
            return json_get_string(message, "string");
    }
    return NULL;
}
