/* One field's count, sum and maximum for one minute, with the types that InfluxDB's mean() and
 * max() give. */
#pragma once

#include "line/parse.h"

struct aggregate {
    enum field_type type; /* never FIELD_STRING */
    uint32_t count;       /* 0 if the minute has no value yet */
    double sum;
    union {
        double real;
        int64_t integer; /* of integers and booleans */
    } max;
};

/*
 * Adds a field of a valid line. Strings are skipped, and so is a value of another type
 * than the minute's first, which the database would refuse.
 */
void aggregate_add(struct aggregate *aggregate, const struct field *field);

/* Appends ",mean_NAME=...,max_NAME=...". A boolean has no mean. */
void aggregate_print(const struct aggregate *aggregate, struct span name, struct buf *out);

/* Appends ",count_NAME=...,sum_NAME=...,max_NAME=...", from which they can be restored exactly. */
void aggregate_save(const struct aggregate *aggregate, struct span name, struct buf *out);

/* Takes from `fields` what aggregate_save wrote. False if that is not what comes next. */
bool aggregate_restore(struct span *fields, struct aggregate *aggregate, struct span *name);
