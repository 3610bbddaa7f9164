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
 * A query plan tells how many values of a period are in the cache, and how many blocks and bytes on
 * disk. The server takes that from its indexes, at almost no cost. The figures change with each new
 * point, and also when the server moves data about; so the same figures prove that nothing came.
 */
struct plan {
    bool empty;
    uint64_t digest; /* 0 if the plan is not understood, and so proves nothing */
};

struct plan statement_read_plan(const json_t *results, size_t statement);

/* A digest of each field's count for each minute from `start`; 0 for a minute with no point. */
void statement_read_counts(const json_t *results, int64_t start, uint64_t digests[SLICE_MINUTES]);

/* Sums the points that rollup statements wrote. False if the results are not those of such. */
bool statement_read_written(const json_t *results, uint64_t *points);
