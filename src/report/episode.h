/* An episode: a stretch of a series' intervals in which some value was past a limit. */
#pragma once

#include "report/node_history.h"

struct episode {
    size_t first; /* intervals */
    size_t last;
    size_t worst;
    int64_t duration; /* of the intervals that were past the limit */
    bool ongoing;     /* it lasts to the series' latest value, and the series has not ended */
};

/*
 * Finds the episode to report: the one that goes on, or else the longest. `values` is by interval.
 * One of `limit` or more is past it, and NAN is unknown. An episode outlasts unknown values, and a
 * single one below the limit. False if none has lasted `min_duration`.
 */
bool episode_find(const struct node_history *history, const struct node_series *series,
                  const double *values, double limit, int64_t min_duration,
                  struct episode *episode);

/* Whether two episodes share an interval, or touch. */
bool episodes_overlap(const struct episode *one, const struct episode *other);

/* A metric's mean over the intervals of an episode, and over those outside it. NAN if unknown. */
double episode_mean(const struct node_series *series, enum metric metric,
                    const struct episode *episode);
double episode_mean_outside(const struct node_history *history, const struct node_series *series,
                            enum metric metric, const struct episode *episode);

/* Sorts some numbers, at least one, and gives the lower median. */
double median_of(double *values, size_t count);
