/* The document that `report` prints. docs/report.md describes its keys. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "finding/finding.h"
#include "history/file_set.h"
#include "pipeline/collector.h"
#include "pipeline/filter/filter.h"
#include "report/node_history.h"
#include "spool/batch.h"

/* Runs every check on a finished history. Returns a new reference. */
json_t *report_make(const struct node_history *history);

struct report_query {
    const char *spool_dir;
    struct history_range range;
    const char *host; /* is chosen if it has points in the range */
    const struct collector_specs *collectors;
    const struct filter_list *filters; /* that the points passed before the spool */
};

/* The same for a range of a spool's history, or NULL. */
json_t *report_read(const struct report_query *query, struct error *error);
