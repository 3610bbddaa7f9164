/* What the checks have found. */
#pragma once

#include "finding/finding.h"
#include "report/episode.h"

struct node_finding {
    const char *check;
    const struct node_series *series; /* of the subject; NULL for the node itself */
    struct episode episode;
    enum severity severity;
    const char *advice;
    struct buf text;
    size_t number; /* in the order in which they were found */
};

/* A zeroed one is empty. */
struct findings {
    const char *check; /* the one that is running */
    struct node_finding *items;
    size_t count;
    size_t capacity;
};

/* Adds a finding of the running check. Returns its text, to be written before the next is added. */
struct buf *findings_add(struct findings *findings, const struct node_series *series,
                         const struct episode *episode, enum severity severity, const char *advice);

/* Whether the running check has found something on this series already. */
bool findings_have(const struct findings *findings, const struct node_series *series);

/* Sorts them, the worst first: by severity, then those that go on, then by check. */
void findings_sort(struct findings *findings);

/* Frees the memory and leaves it zeroed. */
void findings_free(struct findings *findings);
