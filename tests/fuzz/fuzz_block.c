/* The parsers of smartctl's reports, of sense data and of device-mapper's status survive any text.
 */
#include "fuzz.h"

#include "collectors/linux/block/dm_status.h"
#include "collectors/linux/block/scsi_power.h"
#include "collectors/linux/block/smart_drive.h"
#include "collectors/linux/block/smart_scan.h"

static void parse_smart_report(struct span text)
{
    json_t *report = smart_report_parse(text);
    const struct smart_health health = smart_report_health(report);

    require(isnan(health.healthy) || health.healthy == 0 || health.healthy == 1);
    smart_report_model(report);
    smart_report_error(report);
    smart_report_is_standby(report);
    free(smart_report_unit_id(report));
    free(smart_scan_name(report));
    json_decref(report);
}

/* The text is both the scan and the setting that names further drives. */
static void list_drives(struct span text)
{
    json_t *scan = smart_report_parse(text);
    struct strlist named = {0};
    struct error error;

    strlist_add_span(&named, text);
    if (!smart_scan_check_named(&named, &error))
        strlist_free(&named);
    json_t *drives = smart_scan_drives(scan, &named);
    require(json_array_size(drives) >= named.count);
    json_decref(drives);
    json_decref(scan);
    strlist_free(&named);
}

static void parse_dm_status(struct span text)
{
    struct dm_health health;
    struct span target;

    if (span_next_word(&text, &target) && dm_status_parse(target, text, &health))
        require(!(health.paths_up > health.paths) && !(health.degraded > health.disks));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct span text = {(const char *)data, size};

    parse_smart_report(text);
    list_drives(text);
    parse_dm_status(text);
    scsi_sense_means_asleep(text);
    return 0;
}
