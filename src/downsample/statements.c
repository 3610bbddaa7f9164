#include "downsample/statements.h"

#include <inttypes.h>

#include "downsample/retention.h"

/* The number of series is left out, since a new one would change the plan of every period. */
static const char *const PLAN_STATISTICS[] = {
    "CACHED VALUES: ", "NUMBER OF BLOCKS: ", "SIZE OF BLOCKS: "};

/* Up to this value, a double represents every integer. */
#define LARGEST_COUNT 0x1p53

static void add_select(struct buf *out, const char *start, const char *policy,
                       const char *measurement)
{
    buf_format(out, "%s%s FROM \"%s\".", out->length > 0 ? ";\n" : "", start, policy);
    influxql_add_name(out, measurement);
}

static void add_period(struct buf *out, struct period period)
{
    buf_format(out, " WHERE time >= %" PRId64 "s AND time < %" PRId64 "s", period.from / SECOND,
               period.until / SECOND);
}

void statement_add_plan(struct buf *out, const char *policy, const char *measurement,
                        struct period period)
{
    add_select(out, "EXPLAIN SELECT *", policy, measurement);
    /* A plan overlooks a file that ends exactly where the range begins, so it begins 1 ns early. */
    buf_format(out, " WHERE time >= %" PRId64 " AND time < %" PRId64, period.from - 1,
               period.until);
}

void statement_add_counts(struct buf *out, const char *measurement, struct period period)
{
    add_select(out, "SELECT count(*)", SECONDS_POLICY, measurement);
    add_period(out, period);
    buf_add_text(out, " GROUP BY time(1m) fill(none)");
}

void statement_add_rollup(struct buf *out, const char *measurement, struct period period)
{
    add_select(out, "SELECT " ROLLUP_FIELDS " INTO \"" MINUTES_POLICY "\".:MEASUREMENT",
               SECONDS_POLICY, measurement);
    add_period(out, period);
    buf_add_text(out, " " ROLLUP_GROUPS);
}

static struct span text_of(const json_t *string)
{
    return span_of(json_is_string(string) ? json_string_value(string) : "");
}

static uint64_t count_of(const json_t *number)
{
    const double value = json_number_value(number);

    return value > 0 && value < LARGEST_COUNT ? (uint64_t)value : 0;
}

/* Frees `text`. The result is 0 only if it was empty. */
static uint64_t digest_of(struct buf *text)
{
    const uint64_t digest = text->length > 0 ? MAX(span_hash(buf_span(text)), 1) : 0;

    buf_free(text);
    return digest;
}

/* Where no shard holds the measurement, the plan is one empty line. */
struct plan statement_read_plan(const json_t *results, size_t statement)
{
    const json_t *rows = influxql_rows(influxql_series(results, statement));
    struct buf statistics = {0};
    size_t found = 0;
    bool blank = json_array_size(rows) > 0;
    bool zero = true;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct span line = text_of(json_array_get(json_array_get(rows, i), 0));
        blank = blank && line.length == 0;
        for (size_t statistic = 0; statistic < COUNT_OF(PLAN_STATISTICS); statistic++) {
            if (!span_strip_prefix(&line, PLAN_STATISTICS[statistic]))
                continue;
            buf_format(&statistics, "%.*s ", SPAN_ARGS(line));
            zero = zero && span_is(line, "0");
            found++;
        }
    }
    const uint64_t digest = digest_of(&statistics);
    if (found < COUNT_OF(PLAN_STATISTICS))
        return (struct plan){.empty = blank};
    return (struct plan){zero, digest};
}

/* Fields with no value are left out, so that a new field changes only the minutes that have it. */
static uint64_t digest_counts(const json_t *columns, const json_t *row)
{
    struct buf counts = {0};

    for (size_t i = 1; i < json_array_size(row); i++) {
        const uint64_t count = count_of(json_array_get(row, i));
        const struct span name = text_of(json_array_get(columns, i));
        if (count > 0)
            buf_format(&counts, "%.*s=%" PRIu64 " ", SPAN_ARGS(name), count);
    }
    return digest_of(&counts);
}

void statement_read_counts(const json_t *results, int64_t start, uint64_t digests[SLICE_MINUTES])
{
    const json_t *series = influxql_series(results, 0);
    const json_t *rows = influxql_rows(series);

    memset(digests, 0, SLICE_MINUTES * sizeof *digests);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const int64_t milliseconds = (int64_t)count_of(json_array_get(row, 0));
        const int64_t minute = milliseconds / (MINUTE / MILLISECOND) - start / MINUTE;
        if (minute >= 0 && minute < SLICE_MINUTES)
            digests[minute] = digest_counts(json_object_get(series, "columns"), row);
    }
}

bool statement_read_written(const json_t *results, uint64_t *points)
{
    *points = 0;
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *series = influxql_series(results, i);
        const json_t *row = json_array_get(influxql_rows(series), 0);
        const json_t *written = influxql_value(series, row, "written");
        if (!json_is_number(written))
            return false;
        *points += count_of(written);
    }
    return true;
}
