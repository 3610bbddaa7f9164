/* The document that `report` prints. docs/report.md describes its keys. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "report/node_history.h"
#include "spool/batch.h"

/* The keys that a finding on a drive may have besides the usual ones. It ends in NULL. */
extern const char *const REPORT_IDENTITY_TAGS[];

/* Runs every check on a finished history. Returns a new reference. */
json_t *report_make(const struct node_history *history);

/* The same for a range of a spool's history, and for `host` if that has points there. Or NULL. */
json_t *report_read(const char *spool_dir, struct time_range range, const char *host,
                    struct error *error);
