/* The JSON mapper: documents become points, as a table says. */
#pragma once

#include <jansson.h>

#include "collect/forward/mapping.h"
#include "collect/roster.h"

/* Set the first two members of a zeroed one. */
struct mapper {
    struct collector *collector;
    const struct mapping *mapping;

    /* Of the last run. */
    size_t rows;
    size_t blank_rows; /* with none of the fields and rates */

    struct roster series;
};

/*
 * Writes a point for each row of an array of documents, at the collector's tick. False if there
 * is nothing where the rows should be, or if some were left out; the others are written.
 */
bool mapper_run(struct mapper *mapper, json_t *documents, struct error *error);

void mapper_free(struct mapper *mapper);
