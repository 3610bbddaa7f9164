/* All that a spool has about one drive, under each name that it has had. */
#pragma once

#include "report/report.h"

/*
 * The key "drive" of `report --drive`, as a new object, or NULL. `drive` is a serial number, or a
 * name, which stands for the drive that had it last. The report keeps only that drive's findings.
 */
json_t *drive_describe(const struct report_query *query, struct report *report, const char *drive,
                       struct error *error);
