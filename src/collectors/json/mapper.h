/* The JSON mapper: documents become points, as a table says. */
#pragma once

#include <jansson.h>

#include "collectors/json/mapping.h"
#include "pipeline/instance_table.h"

/* Set the first two members of a zeroed one. */
struct mapper {
    struct collector *collector;
    const struct mapping *mapping;

    /* Of the last run. */
    size_t rows;
    size_t blank_rows; /* with none of the fields and rates */

    struct instance_table series;
};

/*
 * Writes a point for each row of an array of documents, at the collector's tick. False if there
 * is nothing where the rows should be, or if some were left out; the others are written.
 */
bool mapper_run(struct mapper *mapper, json_t *documents, struct error *error);

/*
 * collector_finish, for a sample that can fail in part. A priming one that is `partly_good` has set
 * its baselines, so the next reports the failure, together with the points that could be had.
 */
void mapper_finish_sample(struct collector *collector, const struct error *failure,
                          bool partly_good);

void mapper_free(struct mapper *mapper);
