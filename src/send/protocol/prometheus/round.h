/*
 * Choosing which samples of a set go next. It does no input or output.
 *
 * A store that keeps part of a refused request does not say which part. So samples that may be
 * refused never share a request with those that are sure to be taken: a round has one kind only.
 *
 * Prometheus refuses what is an hour older than its newest sample of any series. So no sample goes
 * while one that is much older stays behind.
 */
#pragma once

#include "base/clock.h"
#include "send/protocol/prometheus/sample_set.h"

/* How far, in milliseconds, a sample may run ahead of one that waits. */
#define MAX_LEAD (30 * MINUTE / MILLISECOND)

/* In the order in which they go. */
enum run_kind {
    RUN_REFUSED,  /* of a metric that the server has lately refused */
    RUN_LATE,     /* not after the newest that was sent of their metric, as in a replay */
    RUN_TRIED,    /* of the request that was under way when the last sender stopped */
    RUN_UNTESTED, /* of a metric that the server has not lately taken */
    RUN_STEADY,   /* that follow a sample which it has just taken */
    RUN_KIND_COUNT,
};

/* Whether such samples may have been sent before. */
static inline bool run_is_repeat(enum run_kind kind)
{
    return kind == RUN_LATE || kind == RUN_TRIED;
}

struct round {
    enum run_kind kind;
    struct run *runs; /* room for one of each metric, which the caller provides */
    size_t count;
};

struct round_limits {
    int64_t oldest; /* of the set's pending samples */
    int64_t latest; /* that may go; not before `oldest` */
    size_t request_size;
    int64_t now; /* monotonic */
};

/* Fills `round` with at least one run. Of the refused metrics, it takes those of one series only.
 */
void round_plan(struct round *round, const struct sample_set *set, struct round_limits limits);

/* Whether the server has lately refused every sample of a metric. */
bool metric_is_refused(const struct sample_set *set, const struct metric *metric, int64_t now);
