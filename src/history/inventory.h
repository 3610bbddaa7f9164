/* What history has: each measurement with its series, fields and times. */
#pragma once

#include "base/containers/map.h"
#include "base/containers/strlist.h"
#include "line/parse.h"
#include "spool/batch.h"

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
    struct map entries;   /* by measurement as it is written in a line */
    struct map by_name;   /* the same without escapes */
    struct strlist names; /* without escapes */
};

void inventory_add(struct inventory *inventory, const struct line *line);

/* The entry for a measurement, or NULL. */
const struct inventory_entry *inventory_find(const struct inventory *inventory, const char *name);

void inventory_free(struct inventory *inventory);
