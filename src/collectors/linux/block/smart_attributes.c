#include "collectors/linux/block/smart_attributes.h"

#include "base/text.h"
#include "host/kernel_reader.h"

#define DEFAULT_SECTOR_SIZE 512.0
#define BYTE_VALUES 256.0

/* Western Digital's and SanDisk's Media_Wearout_Indicator. Intel's is number 233. */
enum {
    RISING_WEAROUT_ID = 230
};

enum attribute_form {
    FORM_RAW,
    FORM_SECTORS,
    FORM_DISK_SECTORS, /* the same on a hard disk. SSDs also count in 32 MiB or GiB, unannounced */
    FORM_32_MIB,
    FORM_GIB,
    FORM_LIFE_LEFT,        /* percent, in the normalized value */
    FORM_RAW_LIFE_LEFT,    /* percent, in the raw value. The normalized one may count either way */
    FORM_EITHER_LIFE_LEFT, /* percent, in either value, or in both */
    FORM_WEAROUT,          /* it depends on the attribute's number */
};

/* smartctl gives some names to the attributes of a drive that its database lacks, by guess. */
#define LISTED_DRIVES ""

#define SAMSUNG "S[Aa][Mm][Ss][Uu][Nn][Gg] *"

/* Of the rows for one value, the first that applies to the drive counts. */
/* clang-format off */
static const struct attribute_row {
    enum smart_attribute meaning;
    enum attribute_form form;
    const char *name;
    const char *drives; /* a pattern for the family or the model, LISTED_DRIVES, or NULL for all */
} ROWS[] = {
    {ATTRIBUTE_WEAR, FORM_LIFE_LEFT, "Percent_Lifetime_Remain"},
    {ATTRIBUTE_WEAR, FORM_LIFE_LEFT, "Percent_Life_Remaining"},
    {ATTRIBUTE_WEAR, FORM_EITHER_LIFE_LEFT, "Remaining_Lifetime_Perc"},
    {ATTRIBUTE_WEAR, FORM_RAW_LIFE_LEFT, "SSD_Life_Left", "Phison Driven*"},
    {ATTRIBUTE_WEAR, FORM_RAW_LIFE_LEFT, "SSD_Life_Left", "KINGSTON*SA400*"},
    {ATTRIBUTE_WEAR, FORM_LIFE_LEFT, "SSD_Life_Left", "SandForce Driven*"},
    {ATTRIBUTE_WEAR, FORM_LIFE_LEFT, "SSD_Life_Left", "Kingston SSDNow UV*"},
    {ATTRIBUTE_WEAR, FORM_EITHER_LIFE_LEFT, "SSD_Life_Left"},
    {ATTRIBUTE_WEAR, FORM_RAW, "Percent_Lifetime_Used"},
    {ATTRIBUTE_WEAR, FORM_WEAROUT, "Media_Wearout_Indicator", LISTED_DRIVES},
    {ATTRIBUTE_WEAR, FORM_LIFE_LEFT, "Media_Wearout_Indicator", "INTEL SSD*"},
    {ATTRIBUTE_WEAR, FORM_LIFE_LEFT, "Wear_Leveling_Count", LISTED_DRIVES},
    {ATTRIBUTE_WEAR, FORM_LIFE_LEFT, "Wear_Leveling_Count", SAMSUNG},

    {ATTRIBUTE_WRITTEN_BYTES, FORM_32_MIB, "Host_Writes_32MiB"},
    {ATTRIBUTE_WRITTEN_BYTES, FORM_GIB, "Host_Writes_GiB"},
    {ATTRIBUTE_WRITTEN_BYTES, FORM_GIB, "Lifetime_Writes_GiB"},
    {ATTRIBUTE_WRITTEN_BYTES, FORM_GIB, "Total_Writes_GiB"},
    {ATTRIBUTE_WRITTEN_BYTES, FORM_32_MIB, "Total_LBAs_Written", "Dell Certified Intel*"},
    {ATTRIBUTE_WRITTEN_BYTES, FORM_SECTORS, "Total_LBAs_Written", SAMSUNG},
    {ATTRIBUTE_WRITTEN_BYTES, FORM_SECTORS, "Total_LBAs_Written", "*Micron*"},
    {ATTRIBUTE_WRITTEN_BYTES, FORM_DISK_SECTORS, "Total_LBAs_Written"},

    {ATTRIBUTE_REALLOCATED, FORM_RAW, "Reallocated_Sector_Ct"},
    {ATTRIBUTE_REALLOCATED, FORM_RAW, "Retired_Block_Count"},
    {ATTRIBUTE_REALLOCATED, FORM_RAW, "Reallocate_NAND_Blk_Cnt"},

    {ATTRIBUTE_PENDING, FORM_RAW, "Current_Pending_Sector"},
    {ATTRIBUTE_PENDING, FORM_RAW, "Pending_Sector_Count"},
    {ATTRIBUTE_PENDING, FORM_RAW, "Current_Pending_ECC_Cnt"},

    {ATTRIBUTE_MEDIA_ERRORS, FORM_RAW, "Reported_Uncorrect"},
    {ATTRIBUTE_MEDIA_ERRORS, FORM_RAW, "Uncorrectable_Error_Cnt"},
    {ATTRIBUTE_MEDIA_ERRORS, FORM_RAW, "Offline_Uncorrectable"},

    {ATTRIBUTE_CRC_ERRORS, FORM_RAW, "UDMA_CRC_Error_Count"},
    {ATTRIBUTE_CRC_ERRORS, FORM_RAW, "CRC_Error_Count"},
    {ATTRIBUTE_CRC_ERRORS, FORM_RAW, "SATA_CRC_Error_Count"},

    {ATTRIBUTE_UNSAFE_SHUTDOWNS, FORM_RAW, "Unsafe_Shutdown_Count"},
    {ATTRIBUTE_UNSAFE_SHUTDOWNS, FORM_RAW, "Unexpect_Power_Loss_Ct"},
    {ATTRIBUTE_UNSAFE_SHUTDOWNS, FORM_RAW, "Unexpected_Power_Loss"},
    {ATTRIBUTE_UNSAFE_SHUTDOWNS, FORM_RAW, "Unexpected_Pwr_Loss_Ct"},
    {ATTRIBUTE_UNSAFE_SHUTDOWNS, FORM_RAW, "POR_Recovery_Count"},
};
/* clang-format on */

double smart_sector_size(const json_t *report)
{
    const double size = json_get_number(report, "logical_block_size");

    return isnan(size) ? DEFAULT_SECTOR_SIZE : size;
}

static bool is_listed(const json_t *report)
{
    return !json_is_false(json_object_get(report, "in_smartctl_database"));
}

/* An SSD has a rotation rate of 0, and an old disk has none. */
static bool is_hard_disk(const json_t *report)
{
    const double rate = json_get_number(report, "rotation_rate");

    return rate > 0 || (isnan(rate) && is_listed(report) &&
                        !text_matches("*SSD*", json_get_text(report, "model_family")));
}

static bool applies_to(const struct attribute_row *row, const json_t *report)
{
    if (row->drives == NULL)
        return true;
    if (strcmp(row->drives, LISTED_DRIVES) == 0)
        return is_listed(report);
    return text_matches(row->drives, json_get_text(report, "model_family")) ||
           text_matches(row->drives, json_get_text(report, "model_name"));
}

/* Vendors pack several numbers into the 48 raw bits. smartctl's text starts with the main one. */
static double raw_value(const json_t *attribute)
{
    const json_t *raw = json_object_get(attribute, "raw");
    const char *text = json_get_string(raw, "string");

    if (text == NULL)
        return json_get_number(raw, "value");
    return kernel_parse_number((struct span){text, strcspn(text, " /")});
}

static double wear_from(double life_left)
{
    return life_left <= 100 ? 100 - life_left : NAN;
}

/* Two values that both look like percentages, and differ, leave it open which counts down. */
static double wear_from_either(double normalized, double raw)
{
    if (raw == 0 || raw > 100 || raw == normalized)
        return wear_from(normalized);
    return normalized == 100 ? wear_from(raw) : NAN;
}

/* The normalized value rises, or on older firmware stays at 100. The second raw byte has it too. */
static double rising_wearout(double normalized, double raw)
{
    return normalized < 100 ? normalized : fmod(floor(raw / BYTE_VALUES), BYTE_VALUES);
}

static double attribute_value(const json_t *report, const json_t *attribute,
                              enum attribute_form form)
{
    const double raw = raw_value(attribute);
    const double normalized = json_get_number(attribute, "value");

    switch (form) {
    case FORM_RAW:
        return raw;
    case FORM_SECTORS:
        return raw * smart_sector_size(report);
    case FORM_DISK_SECTORS:
        return is_hard_disk(report) ? raw * smart_sector_size(report) : NAN;
    case FORM_32_MIB:
        return raw * 32 * MIB;
    case FORM_GIB:
        return raw * GIB;
    case FORM_LIFE_LEFT:
        return wear_from(normalized);
    case FORM_RAW_LIFE_LEFT:
        /* With these two values, it is either worn out or keeps no raw value. */
        return raw == 0 && normalized == 100 ? NAN : wear_from(raw);
    case FORM_EITHER_LIFE_LEFT:
        return wear_from_either(normalized, raw);
    case FORM_WEAROUT:
        return json_get_number(attribute, "id") == RISING_WEAROUT_ID
                   ? rising_wearout(normalized, raw)
                   : wear_from(normalized);
    }
    return NAN;
}

double smart_attribute(const json_t *report, enum smart_attribute wanted)
{
    const json_t *table = json_object_get(json_object_get(report, "ata_smart_attributes"), "table");

    for (const struct attribute_row *row = ROWS; row < ROWS + COUNT_OF(ROWS); row++) {
        if (row->meaning != wanted || !applies_to(row, report))
            continue;
        for (size_t i = 0; i < json_array_size(table); i++) {
            const json_t *attribute = json_array_get(table, i);
            if (strcmp(json_get_text(attribute, "name"), row->name) == 0)
                return attribute_value(report, attribute, row->form);
        }
    }
    return NAN;
}
