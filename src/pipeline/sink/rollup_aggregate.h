/* One field's figures for one minute, with the types that InfluxDB's mean() and max() give. */
#pragma once

#include "line/parse.h"

struct figures {
    enum field_type type; /* never FIELD_STRING */
    uint32_t count;       /* 0 if the minute has no value yet */
    double sum;
    union {
        double real;
        int64_t whole; /* of integers and booleans */
    } max;
};

/*
 * Takes in a field of a valid line. Strings are passed over, and so is a value of another type
 * than the minute's first, which the database would refuse.
 */
void figures_add(struct figures *figures, const struct field *field);

/* Appends ",mean_NAME=...,max_NAME=...". A boolean has no mean. */
void figures_print(const struct figures *figures, struct span name, struct buf *out);

/* Appends ",count_NAME=...,sum_NAME=...,max_NAME=...", from which they can be restored exactly. */
void figures_save(const struct figures *figures, struct span name, struct buf *out);

/* Takes from `fields` what figures_save wrote. False if that is not what comes next. */
bool figures_restore(struct span *fields, struct figures *figures, struct span *name);
