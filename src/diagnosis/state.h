/* All that the engine knows. It is private to this directory and its checks. */
#pragma once

#include <math.h>

#include "diagnosis/device.h"

/* What the checks of gaps and reboots keep. */
struct node_breaks {
    int64_t gap_end;   /* of the last that was found */
    int64_t stopped;   /* when the recorder last said that it was told to stop */
    bool has_recorder; /* so a stop with no such word was no clean one */
    double uptime;     /* at `uptime_at`, in seconds */
    int64_t uptime_at;
};

struct diagnosis_engine {
    const struct diagnosis_settings *settings;
    const struct thresholds *limits;
    char *hostname;
    struct diagnosis_listener listener;

    int64_t now;   /* of the last tick. Points from then on count towards the next */
    int64_t first; /* of all points */
    int64_t last;
    int64_t running_since; /* the first point after the last break in them */
    int64_t resumes_at;    /* earlier points only restore what was not saved */
    bool is_finishing;
    int64_t forgets_at;
    int64_t checked_at[CHECK_ID_COUNT]; /* when each last had data */
    int64_t part_checked_at[PART_COUNT];
    size_t checked_count; /* of both, at the last tick */

    struct point_source *sources; /* one for each of SOURCE_KINDS */
    size_t source_count;
    struct buf last_measurement;
    struct point_source *last_source; /* of that */
    struct map series;                /* by key */
    struct point_series *latest;

    struct map subjects; /* those that are no devices */
    struct open_finding **open;
    size_t open_count;
    size_t open_capacity;

    struct map names; /* of struct device_name */
    struct device **devices;
    size_t device_count;
    size_t device_capacity;
    struct stack_edge **edges;
    size_t edge_count;
    size_t edge_capacity;
    int64_t topology_time;
    uint64_t walks;

    struct node_breaks breaks;
    double inactive_groups; /* Ceph's placement groups, at `inactive_at` */
    int64_t inactive_at;
};

/* Whether the points of this time are new, and not only restore what was not saved. */
static inline bool engine_is_live(const struct diagnosis_engine *engine)
{
    return engine->now > engine->resumes_at;
}

static inline void engine_has_checked(struct diagnosis_engine *engine, enum check_id check)
{
    engine->checked_at[check] = engine->last;
}

/* A duration in the milliseconds of the points' latencies. */
static inline double in_milliseconds(int64_t duration)
{
    return (double)duration / MILLISECOND;
}
