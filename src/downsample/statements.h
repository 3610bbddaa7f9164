/* The three things that the scheduler asks about a measurement, and what the answers mean. */
#pragma once

#include "base/clock.h"
#include "downsample/influxql.h"

/* What makes a minute's rollup, here and in the continuous query. */
#define ROLLUP_FIELDS "mean(*), max(*)"
#define ROLLUP_GROUPS "GROUP BY time(1m), *"

/* The most that one statement counts or rolls up. */
enum {
    SLICE_MINUTES = 10
};

/* Wall times on whole minutes. `until` is not included. */
struct period {
    int64_t from;
    int64_t until;
};

/* Each of these appends a statement, after a ";" and a line end if there is one already. */
void statement_add_plan(struct buf *out, const char *policy, const char *measurement,
                        struct period period);
void statement_add_counts(struct buf *out, const char *measurement, struct period period);
void statement_add_rollup(struct buf *out, const char *measurement, struct period period);

/*
 * A query plan shows how many of a period's values are cached, and how many blocks and bytes are on
 * disk. The server reads this from its indexes, at almost no cost. The numbers change with each new
 * point, and also when the server compacts data, so unchanged numbers prove that no point has
 * arrived.
 */
struct plan {
    bool empty;
    uint64_t digest; /* 0 if the plan is not understood, and so proves nothing */
};

struct plan statement_read_plan(const json_t *results, size_t statement);

/* A digest of each field's count for each minute from `start`; 0 for a minute with no point. */
void statement_read_counts(const json_t *results, int64_t start, uint64_t digests[SLICE_MINUTES]);

/* Sums the points that rollup statements wrote. False if a result has no such count. */
bool statement_read_written(const json_t *results, uint64_t *points);
