/* The diagnosis as points: finding, node_health and drive_health. */
#pragma once

#include "diagnosis/engine.h"
#include "history/moment.h"
#include "pipeline/collector.h"

/* It declares them. It is in no registry, since the recorder writes them and nothing samples. */
extern const struct collector_type DIAGNOSIS_RECORDS;

void record_finding(struct collector *writer, const struct node_finding *finding,
                    enum finding_event event, int64_t time);

/* `checked` has the names of the checks, and of their parts, that have data. */
void record_node(struct collector *writer, const struct node_findings *open,
                 const struct strlist *checked, size_t not_checked, int64_t time);

/* Says that the agent was told to stop. */
void record_stop(struct collector *writer, int64_t time);

void record_drive(struct collector *writer, const struct drive_health *drive, int64_t time);

enum record_kind {
    RECORD_NONE,
    RECORD_FINDING,
    RECORD_NODE,
};

/* By its measurement, behind any prefix. */
enum record_kind record_kind_of(struct span key);

/* The fields of a point, or the greatest or last of each in a minute, as a new object. */
json_t *record_fields(const struct line *line);
json_t *record_minute_fields(const struct minute_point *minute);

/* Fills in a zeroed finding. False if the point says nothing of one. Free it in any case. */
bool record_read_finding(struct span key, const json_t *fields, struct node_finding *finding);
