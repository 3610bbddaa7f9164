/* The JSON mapper: turns documents into points, as a struct mapping describes. */
#pragma once

#include "collectors/json/document.h"
#include "collectors/json/mapping.h"
#include "pipeline/instance_table.h"

/* Set the first two members of a zeroed one. */
struct mapper {
    struct collector *collector;
    const struct mapping *mapping;

    /*
     * Optional: each run has only some of the rows, and a tick of its own. Text in a field is then
     * a failure of that run, since a note would come and go with each.
     */
    bool is_stream;

    /* Of the last run. */
    size_t rows;
    size_t empty_rows; /* with none of the fields and rates */

    struct instance_table series;
};

/*
 * Writes a point for each row of an array of documents, at the collector's tick. False if there
 * is nothing where the rows should be, or if some were left out; the others are written.
 */
bool mapper_run(struct mapper *mapper, const struct json_node *documents, struct error *error);

/* False if any row of the last run had none of the fields. */
bool mapper_check_empty_rows(const struct mapper *mapper, struct error *error);

/*
 * collector_finish, for a sample that can fail in part. A priming sample that `partly_succeeded`
 * has set its baselines, so it counts as a success: the next sample reports the failure, together
 * with the points that are available.
 */
void mapper_finish_sample(struct collector *collector, const struct error *failure,
                          bool partly_succeeded);

void mapper_free(struct mapper *mapper);
