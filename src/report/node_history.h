/*
 * One node's history in memory, as the checks read it. The time from its first point to its last is
 * cut into at most MAX_INTERVALS equal intervals, and each series keeps one value of each
 * metric for each interval. So the memory depends on the number of series, and not on the range.
 *
 * It is filled in two passes over the same lines. The first finds the range and the hosts, since a
 * relay's history also has other hosts' points. The second adds the values.
 *
 * A short range may hold no point of a slow collector, so the second pass starts before it. A
 * series' last point from before the range is the baseline for its counts, and stands for its state
 * if no further point was due.
 */
#pragma once

#include "base/clock.h"
#include "base/containers/map.h"
#include "report/metrics.h"

#define MIN_WIDTH (5 * SECOND)

/* Collectors publish at different moments, so the last points of some may be missing. */
#define PUBLISHING_LAG MINUTE

enum {
    MAX_INTERVALS = 400,
};

struct node_series {
    enum checked_measurement measurement;
    char *key;     /* as in its lines */
    char *subject; /* the device, mount or the like; printable */
    int64_t first; /* its earliest and latest timestamps */
    int64_t last;
    int64_t period; /* the shortest time between two of its points, or 0 if it has only one */

    double *values[METRIC_COUNT]; /* by interval, NAN where unknown; NULL if all are */
    uint32_t *points;             /* by interval */
    double *earlier;              /* by metric, of its last point before the range; or NULL */
};

/* A zeroed one is ready for the first pass. */
struct node_history {
    enum summary summaries[METRIC_COUNT]; /* for the caller to set */
    char *host; /* as in the lines; NULL until node_history_begin has found a point */
    int64_t first;
    int64_t last;
    int64_t start; /* of the first interval */
    int64_t width;
    size_t length; /* in intervals */

    /* Optional: each collector's `interval`, for a series with only one point before the range. */
    int64_t periods[MEASUREMENT_COUNT];

    struct node_series **series; /* in the order of their first points */
    size_t count;
    size_t capacity;
    struct map by_key;
    struct map hosts;
};

/* The first pass. Lines come in time order. */
void node_history_scan(struct node_history *history, const struct line *line);

/* Chooses `preferred_host` if it has any point, or else the host with most. False if none has. */
bool node_history_begin(struct node_history *history, const char *preferred_host);

/* The second pass, and its end. Lines come in time order, and may start before `first`. */
void node_history_add(struct node_history *history, const struct line *line);
void node_history_finish(struct node_history *history);

/* Frees the memory and leaves it zeroed. */
void node_history_free(struct node_history *history);

/* Steps `*position`, from 0, through the series of a measurement that have a metric. NULL at the
 * end. */
const struct node_series *node_history_next(const struct node_history *history,
                                            enum checked_measurement measurement,
                                            enum metric metric, size_t *position);

/* The series of a measurement with this subject, or NULL. Of several, the one in use at `time`. */
const struct node_series *node_history_find(const struct node_history *history,
                                            enum checked_measurement measurement,
                                            const char *subject, int64_t time);

/* The interval that holds a time up to `last`. The first stands for earlier times too. */
size_t node_history_interval(const struct node_history *history, int64_t time);

/* When an interval starts, but not before the first point or after the last. */
int64_t node_history_time(const struct node_history *history, size_t interval);

/* Whether a series has points up to the end of the history, allowing for its period. */
bool series_is_current(const struct node_history *history, const struct node_series *series);

/* A tag's value made printable, which the caller frees, or NULL. */
char *series_tag(const struct node_series *series, const char *name);

/* Whether it has a tag with this value. */
bool series_tag_is(const struct node_series *series, const char *name, const char *value);

/* A metric's value in an interval, or NAN. */
double series_value(const struct node_series *series, enum metric metric, size_t interval);
