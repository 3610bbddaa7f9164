/* What history has: each measurement with its series, fields and times. */
#pragma once

#include "history/selection.h"

struct inventory_entry {
    struct map series;     /* by key */
    struct strlist keys;   /* of the first series */
    struct strlist tags;   /* their names */
    struct strlist fields; /* of each series' first point */
    uint64_t points;
    struct time_range range;
};

/* A zeroed one is empty. */
struct inventory {
    struct map entries;        /* by measurement as it is written in a line */
    struct map by_name;        /* the same without escapes */
    struct strlist names;      /* without escapes */
    struct time_range minutes; /* that are counted as a point each, since their points are gone */
};

/*
 * Replaces it with what a query would read. Of the query's `visit_minute` it only asks whether
 * there is one. For most of the archive, the indexes alone are read.
 */
bool inventory_read(struct inventory *inventory, const struct history_query *query,
                    struct selection *selection, struct error *error);

/* The entry for a measurement, or NULL. */
const struct inventory_entry *inventory_find(const struct inventory *inventory, const char *name);

void inventory_free(struct inventory *inventory);
