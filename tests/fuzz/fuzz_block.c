/* The parsers of smartctl's reports and of device-mapper's status survive any text. */
#include "fuzz.h"

#include "collectors/linux/block/dm_status.h"
#include "collectors/linux/block/smart_drive.h"

static void parse_smart_report(struct span text)
{
    json_error_t syntax;
    json_t *report = json_parse_span(text, 0, &syntax);
    const struct smart_health health = smart_report_health(report);

    require(isnan(health.healthy) || health.healthy == 0 || health.healthy == 1);
    smart_report_model(report);
    smart_report_error(report);
    smart_report_is_standby(report);
    free(smart_drive_name(report));
    json_decref(report);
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
    parse_dm_status(text);
    return 0;
}
