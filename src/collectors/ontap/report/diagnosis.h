/* What one poll's sheets say about bottlenecks. It is pure, and prints nothing. */
#pragma once

#include "collectors/ontap/poll/table.h"
#include "collectors/ontap/settings.h"

enum check_kind {
    CHECK_AGGREGATES,
    CHECK_LUNS,
    CHECK_PROTOCOLS,
    CHECK_CPU,
    CHECK_COUNT,
};

enum {
    RANKED_QUEUES = 10
};

/* By enum check_kind. */
extern const struct check_info {
    const char *name;
    const char *title;
} CHECKS[CHECK_COUNT];

/* The objects that the checks and the ranking draw on. It ends in NULL. */
extern const char *const DIAGNOSED_OBJECTS[];

/* A line of a sheet. */
struct suspect {
    const struct value_table *sheet;
    const struct table_row *line;
};

struct finding {
    enum check_kind check;
    struct suspect suspect;
    char *figure; /* its name */
    double value;
    double threshold;
    const char *unit;
    const char *advice;
};

struct ranked_queue {
    struct suspect suspect;
    double length;
};

/* A zeroed one has no sheets. */
struct diagnosis {
    struct value_table **sheets;
    size_t table_count;
    size_t table_capacity;

    bool checked[CHECK_COUNT]; /* there was a figure to judge */
    struct finding *findings;  /* by check, and then the furthest past its threshold first */
    size_t count;
    size_t capacity;
    struct ranked_queue queues[RANKED_QUEUES]; /* the longest first */
    size_t queue_count;
};

/* Takes a sheet. */
void diagnosis_add_table(struct diagnosis *diagnosis, struct value_table *sheet);

/* Judges the sheets, once. */
void diagnosis_make(struct diagnosis *diagnosis, const struct ontap_limits *limits);

/* Frees the memory and leaves the diagnosis zeroed. */
void diagnosis_free(struct diagnosis *diagnosis);
