/*
 * How each queue is doing, from the spool alone: for `status`, `flush` and the agent's own points.
 */
#pragma once

#include "spool/queue.h"

struct queue_survey {
    char *name;
    bool orphan; /* no endpoint takes from it */
    struct tally shelves[SHELF_COUNT];
    struct ledger ledger;
};

struct survey {
    struct queue_survey *queues; /* those of `routes`, then the orphans */
    size_t count;
};

/* Reads a spool, which need not exist yet. Free the result in any case. */
bool survey_take(struct survey *survey, const char *spool_path, const struct routes *routes,
                 struct error *error);
void survey_free(struct survey *survey);

/* How long the oldest waiting batch has waited at wall time `now`, or 0. */
int64_t survey_age(const struct queue_survey *queue, int64_t now);
