/*
 * One instance as a reply has it, whichever interface that came over. A zeroed row is empty. One
 * row is cleared and filled again for each instance of a reply, so it seldom allocates.
 */
#pragma once

#include "base/buf.h"

/* One raw number. Its texts are borrowed from the parser, the query or the schema. */
struct perf_number {
    const char *counter;
    const char *outer; /* the first label of an element of a 2-D array, or NULL */
    const char *label; /* that of an array's element, or NULL */
    size_t position;   /* in the flattened array */
    uint64_t sample;
};

struct perf_property {
    const char *name; /* borrowed */
    size_t offset;    /* of the value, in the row's `values` */
};

enum row_quality {
    ROW_COMPLETE,
    ROW_PARTIAL, /* some node of the cluster did not answer */
    ROW_INVALID, /* the system reports an error in the numbers themselves */
};

struct perf_row {
    int64_t time; /* of the sample, on any clock that is the same from poll to poll */
    enum row_quality quality;

    struct perf_property *properties;
    size_t property_count;
    size_t property_capacity;
    struct buf values;

    struct perf_number *numbers;
    size_t count;
    size_t capacity;
};

/*
 * Adds a property with a copy of `value`, unless that is empty or says that the nodes disagree, or
 * the row has the property already.
 */
void perf_row_add_property(struct perf_row *row, const char *name, struct span value);

/* Likewise, but a second value removes the property: a FlexGroup has no one aggregate. */
void perf_row_add_sole_property(struct perf_row *row, const char *name, struct span value);

void perf_row_add_number(struct perf_row *row, struct perf_number number);

/* The value of a property, or NULL. It is valid until the row changes. */
const char *perf_row_property(const struct perf_row *row, const char *name);

/* Empties the row but keeps its memory. */
void perf_row_clear(struct perf_row *row);

/* Frees the memory and leaves the row empty. */
void perf_row_free(struct perf_row *row);
