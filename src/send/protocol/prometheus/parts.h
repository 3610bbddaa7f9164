/*
 * The parts of a round that are still to be sent, as a stack. The top one makes the next request.
 * Parts are split, and never merged, so a part that goes again is within its last request.
 */
#pragma once

#include "send/protocol/prometheus/round.h"

/* Which samples of each run a request carries. One sample can be sent again with the same result.
 */
enum selection {
    SELECT_ALL,
    SELECT_FIRST, /* if it is taken, the rest can follow */
    SELECT_LAST,  /* if it is taken again, the rest was stored before it */
};

/* What has to be found out before a part is sent. */
enum inquiry {
    INQUIRY_NONE,

    /* Of a server that stores all or nothing. */
    INQUIRY_ARRIVAL, /* whether it has the part already */
    INQUIRY_CUT,     /* from what time on it would take the part */

    /* Of one that stores in part: whether it has more than the part, judged by one metric. */
    INQUIRY_WITNESS,      /* which first gets all of its samples, so that none can be shut out */
    INQUIRY_WITNESS_LAST, /* and then its last */

    /* Of the same: whether a lost request or another writer is why it refuses the first samples. */
    INQUIRY_GAP,        /* one metric gets all but its last sample, */
    INQUIRY_GAP_MARKER, /* and then a marker before that one, which is taken only if it is missing
                         */

    /* Of any server, by the first samples of one series. */
    INQUIRY_SPOT,    /* whether it lacks what it was sent before, as after a restore */
    INQUIRY_FAR_END, /* whether a stretch of bad series goes on to the end of the part */
};

/* A search for the time from which a server would take a part. */
struct cut {
    int64_t refused_from;
    int64_t taken_from; /* INT64_MAX if none is known */
};

struct part {
    struct slice slice;
    enum run_kind kind;
    enum selection selection;
    bool in_doubt; /* a request with all of it may have been stored */
    enum inquiry inquiry;
    bool is_tested;   /* its first samples have just been taken */
    unsigned strikes; /* first samples that were refused in a row */
    int64_t stride;   /* how much of it is next sent without knowing whether that is taken */
    struct cut cut;
};

/* Set `set` in a zeroed one. */
struct parts {
    struct sample_set *set;
    struct part *items;
    size_t count;
    size_t capacity;
};

/* The samples that a request has of one run. */
struct selected {
    struct metric *metric;
    uint32_t first;
    uint32_t end;
    uint32_t run_end; /* of all that the part has of the run */
};

void parts_push(struct parts *parts, struct part part);

/* The top part, after removing those that have nothing pending. NULL if none is left. */
struct part *parts_top(struct parts *parts);

/* Splits the top part in two by series, or else by metric. False if it selects only one line. */
bool parts_split(struct parts *parts);

/* Pushes a part with the top one's samples up to `until`. The top one then goes on from there. */
struct part *parts_push_start(struct parts *parts, int64_t until);

/* Splits the top part until its request is within `max_size`, or is a single sample. */
void parts_fit(struct parts *parts, size_t max_size);

void parts_free(struct parts *parts);

/* Moves `*index`, which starts at 0, past the next run with pending samples. False at the end. */
bool part_next(struct sample_set *set, const struct part *part, size_t *index,
               struct selected *selected);

/* The size of its request, and whether that has more than one sample. */
size_t part_size(struct sample_set *set, const struct part *part, bool *is_divisible);

/* Whether the first or the last samples of its runs are all of one line. */
bool part_is_one_line(struct sample_set *set, const struct part *part);

/* The runs of the series that has the part's run `index`. */
struct part part_series_at(const struct sample_set *set, const struct part *part, size_t index);

/* Whether each of its series starts with the metric `name`, and none was ever taken. */
bool part_is_new_and_named(const struct sample_set *set, const struct part *part,
                           const struct metric_name *name);
