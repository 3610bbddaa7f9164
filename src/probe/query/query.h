/* A probe's query, read from text or JSON and checked against its source. See docs/probes.md. */
#pragma once

#include "probe/source/source.h"

#define QUERY_TEXT_LIMIT (64 * KIB)

enum {
    QUERY_VALUES = 16,
    QUERY_CONDITIONS = 16,
    QUERY_GROUPS = 8,
};

enum comparison {
    COMPARE_EQUAL,
    COMPARE_UNEQUAL,
    COMPARE_LESS,
    COMPARE_GREATER,
    COMPARE_AT_MOST,
    COMPARE_AT_LEAST,
    COMPARE_STARTSWITH,
};

struct condition {
    const struct attribute *attribute;
    enum comparison comparison;
    char *text;     /* owned */
    int64_t number; /* what `text` means, unless the attribute is a text */
};

/* Its members may be changed, within what `source` has. */
struct query {
    const struct source_type *source;
    struct value values[QUERY_VALUES];
    size_t value_count;
    struct condition conditions[QUERY_CONDITIONS];
    size_t condition_count;
    const struct attribute *groups[QUERY_GROUPS];
    size_t group_count;
    struct value sort; /* the first of `values` if there is no SORT BY */
    bool moving;       /* the sort is by its moving average */
    uint64_t sample;   /* at least 1 */

    /* Each is 0 if it is not set. */
    uint64_t limit;
    uint64_t max;
    int64_t duration;
    int64_t until; /* wall time */
};

/*
 * Parses a query, which is JSON if it starts with "{". An error has the position, the cause and the
 * valid choices. After a failure there is nothing to free.
 */
bool query_parse(struct query *query, struct span text, struct error *error);

/* Appends the query as one printable line that query_parse reads back as the same query. */
void query_print(const struct query *query, struct buf *out);

/* Adds a condition. `text` is the bare operand, such as a row's key. */
bool query_add_condition(struct query *query, const struct attribute *attribute,
                         enum comparison comparison, struct span text, struct error *error);

/* Whether it filters or groups by the attribute of this name. */
bool query_uses(const struct query *query, const char *attribute);

/* Whether it selects or sorts by one of a set of VALUE_BITs. */
bool query_measures(const struct query *query, unsigned kinds);

/* Whether it ends by itself: it has MAX, FOR or UNTIL. */
bool query_ends(const struct query *query);

/* Whether the rows are ordered by a latency, which unlike other values does not add up. */
bool query_sorts_by_latency(const struct query *query);

/* Fills `copy`, which is then freed on its own. */
void query_copy(struct query *copy, const struct query *query);

/* Leaves the query zeroed. A zeroed one may be freed. */
void query_free(struct query *query);
