/* What a probe found in one period, and its forms as JSON and as a table. */
#pragma once

#include <jansson.h>

#include "probe/query/query.h"

/* One group. It owns what it points to. */
struct row {
    char *keys[QUERY_GROUPS]; /* by GROUP BY; numbers in decimal; NULL where the events had none */
    struct counters counters; /* scaled up already, under SAMPLE */
    struct histogram *histogram; /* NULL unless the query has a percentile */
    double average; /* under movingAverage: of the sort value, and per second if that is a total */
    double error;   /* how much of result_error_value may have gone uncounted for this row */
};

/* A zeroed one is empty. */
struct result {
    struct query query;
    int64_t start; /* wall time */
    int64_t duration;
    uint64_t events;    /* that were sampled and met the conditions */
    uint64_t ungrouped; /* of those, left out for having none of the GROUP BY attributes */
    uint64_t groups;    /* that were held, before LIMIT */
    double error_bound; /* the most that any group, shown or not, lacks; 0 if all is exact */
    struct coverage coverage;
    struct stuck_list stuck; /* at the end of the period */
    struct strlist notes;    /* for the operator: what is missing, why, and what to set */
    struct row *rows;        /* largest first */
    size_t count;
    size_t capacity;
};

enum result_form {
    RESULT_PLAIN,     /* for users */
    RESULT_MERGEABLE, /* rows have raw counters ("tally"), so that result_from_json can read it */
};

/* Appends a zeroed row. The pointer is valid until the next one is added. */
struct row *result_add_row(struct result *result);

/* A row's value for the period, or NAN. */
double result_value(const struct result *result, const struct row *row, const struct value *value);

/* What a row is sorted by: its sort value or the moving average, and -1 if that is not known. */
double result_rank(const struct result *result, const struct row *row);

/* Drops all but the first `count` rows. */
void result_truncate(struct result *result, size_t count);

/* Orders the rows as `result->query` says, and drops those past its LIMIT. */
void result_sort(struct result *result);

/* The name of what errors are measured in: the sort value, "bytes" for bandwidth, else "ops". */
const char *result_error_value(const struct query *query);

/* A new JSON object. */
json_t *result_to_json(const struct result *result, enum result_form form);

/* Reads the mergeable form, trusting nothing in it. Free the result in any case. */
bool result_from_json(struct result *result, const json_t *json, struct error *error);

/* Appends the result's notes, and further notes derived from its counts. */
void result_list_notes(const struct result *result, struct strlist *notes);

/* Appends a table, a summary, stuck requests and the notes, all safe for a terminal. */
void result_print(const struct result *result, struct buf *out);

/* Leaves the result zeroed. */
void result_free(struct result *result);
