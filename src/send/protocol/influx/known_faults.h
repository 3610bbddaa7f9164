/*
 * What an endpoint has lately refused, so that the next lines of the same kind can be sent apart
 * from the healthy ones. A fault that repeats then costs one extra request, not a new search.
 *
 * This is only a prediction. No line is counted as lost because of it: every line is still sent,
 * and the reply decides. A wrong prediction costs requests and nothing else.
 */
#pragma once

#include "base/clock.h"
#include "base/containers/map.h"
#include "send/verdict.h"

/* In the order in which they are sent. */
enum line_class {
    CLASS_HEALTHY,
    CLASS_NEW_SERIES,     /* under a limit, and not yet seen to be stored or refused */
    CLASS_REFUSED_SERIES, /* was over a limit */
    CLASS_FIELD_TYPE,
    CLASS_TOO_OLD,
    CLASS_SUSPECT_SERIES, /* failed, for a reason that the reply did not name */
    CLASS_COUNT,
};

/* A zeroed one knows of no fault. */
struct known_faults {
    int64_t seen_at; /* monotonic time of the last fault, or 0 */
    struct field_conflict *conflicts;
    size_t conflict_count;
    size_t conflict_capacity;
    struct map limited_measurements; /* those at a tag limit */
    bool series_limit;
    int64_t full_until; /* monotonic time until which the series table is taken to have no room */
    struct map series;  /* from the hash of a series key to its class */
    bool has_too_old;
    int64_t too_old_until; /* a timestamp */
};

/* Whether any fault is known. It first forgets them all if none has been seen for a while. */
bool known_faults_any(struct known_faults *faults, int64_t now);

/* The class that a line is expected to fall in. */
enum line_class known_faults_classify(const struct known_faults *faults, const struct line *line);

/* Learns the cause that a partial write names. */
void known_faults_add(struct known_faults *faults, const struct verdict *verdict, int64_t now);

/* Learns that the endpoint stored a line. */
void known_faults_stored(struct known_faults *faults, const struct line *line);

/* Learns that a line, or a request of its series alone, failed for `cause`. */
void known_faults_failed(struct known_faults *faults, const struct line *line, enum cause cause,
                         int64_t now);

/* Frees the memory and leaves it zeroed. */
void known_faults_free(struct known_faults *faults);
