/* One instance as a reply has it, whichever interface that came over. A zeroed row is empty. */
#pragma once

#include "base/strlist.h"

/* One raw number. Its texts are borrowed from the reply or the schema. */
struct perf_number {
    const char *counter;
    const char *outer; /* the first label of an element of a 2-D array, or NULL */
    const char *label; /* that of an array's element, or NULL */
    size_t position;   /* in the flattened array */
    uint64_t sample;
};

struct perf_row {
    int64_t time;              /* of the sample, on any clock that is the same from poll to poll */
    bool partial;              /* some node's share is missing */
    struct strlist properties; /* a name, its value, and so on */
    struct perf_number *numbers;
    size_t count;
    size_t capacity;
};

/* Adds a copy of a property, unless its value is empty or says that the nodes disagree. */
void perf_row_add_property(struct perf_row *row, const char *name, const char *value);

void perf_row_add_number(struct perf_row *row, struct perf_number number);

/* The value of a property, or NULL. */
const char *perf_row_property(const struct perf_row *row, const char *name);

/* Frees the memory and leaves the row empty. */
void perf_row_free(struct perf_row *row);
