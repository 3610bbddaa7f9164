/* The document that `report` prints. docs/report.md describes its keys. */
#pragma once

#include "diagnosis/node_finding.h"
#include "history/file_set.h"
#include "report/standard_names.h"

struct report_query {
    const char *spool_dir;
    struct history_range range;
    const char *host; /* is chosen if it has points in the range */
    const struct collector_specs *collectors;
    const struct filter_list *filters; /* that the points passed before the spool */
    const struct diagnosis_settings *settings;
    int64_t flush_interval;
    void (*on_progress)(double share); /* optional */
};

/* A zeroed one is empty. */
struct report {
    char *host;              /* NULL if no node has points in the range */
    struct time_range range; /* that was asked for, as timestamps */
    struct time_range seen;  /* the host's first and last point in it */
    struct node_findings findings;
    struct strlist checked;
};

/*
 * The findings that were recorded, and those of the engine for the times at which none ran. They
 * are sorted, and have the present mutes. Free it in any case.
 */
bool report_read(const struct report_query *query, struct report *report, struct error *error);

/* The same for only what a running agent has open. The error's code is ENOENT if none has run. */
bool report_read_open(const char *spool_dir, struct report *report, struct error *error);

/* Whether a point of this time shows that the node is being watched now. */
bool report_is_recent(int64_t time, int64_t flush_interval);

/* Both are new. */
json_t *report_to_json(const struct report *report, const struct diagnosis_settings *settings);
json_t *report_unchecked(const struct strlist *checked, const struct diagnosis_settings *settings);

void report_free(struct report *report);
