/* What is counted for a group of events, and the values that a query can read from that. */
#pragma once

#include "base/text.h"
#include "probe/engine/event.h"

enum value_kind {
    VALUE_OPS,
    VALUE_READ_BYTES,
    VALUE_WRITE_BYTES,
    VALUE_BANDWIDTH, /* bytes read and written, per second */
    VALUE_CAP_ISSUES,
    VALUE_ERRORS,
    VALUE_LATENCY, /* the mean; it and the rest are in milliseconds */
    VALUE_LATENCY_MAX,
    VALUE_LATENCY_PERCENTILE,
};

/* Sets of kinds. */
#define VALUE_BIT(kind) (1U << (kind))
#define BYTE_VALUES \
    (VALUE_BIT(VALUE_READ_BYTES) | VALUE_BIT(VALUE_WRITE_BYTES) | VALUE_BIT(VALUE_BANDWIDTH))
#define LATENCY_VALUES \
    (VALUE_BIT(VALUE_LATENCY) | VALUE_BIT(VALUE_LATENCY_MAX) | VALUE_BIT(VALUE_LATENCY_PERCENTILE))

struct value {
    enum value_kind kind;
    double quantile;        /* of a percentile: 0.99 */
    struct short_text name; /* its column, JSON key and field: "ops", "latency_p99" */
};

struct counters {
    uint64_t ops;
    uint64_t read_bytes;
    uint64_t write_bytes;
    uint64_t cap_issues;
    uint64_t errors;
    uint64_t outcomes;  /* ops that are known to have succeeded or failed */
    uint64_t timed;     /* ops whose latency is known */
    double latency_sum; /* nanoseconds, like the maximum */
    int64_t latency_max;
};

/* Latencies from 1 us to 275 s, eight buckets to each doubling. */
enum {
    HISTOGRAM_BUCKETS = 225
};

struct histogram {
    uint64_t counts[HISTOGRAM_BUCKETS];
};

/* Reads a value's name, in any letter case. */
bool value_parse(struct span name, struct value *value);

/* Appends the names of a set of kinds, for a message. */
void value_list(unsigned kinds, struct buf *out);

/* Whether it is a count or a sum of bytes, which grows with the time measured. */
bool value_is_total(const struct value *value);

/* The value over `duration`, or NAN if it is not known. Only percentiles need the histogram. */
double value_of(const struct value *value, const struct counters *counters,
                const struct histogram *histogram, int64_t duration);

/* A result of value_of, rounded for reading and with its unit: "1.4 MiB/s", "0.25 ms", "-". */
struct short_text value_format(const struct value *value, double number);

/* Counts an event `weight` times. `histogram` may be NULL. */
void counters_count(struct counters *counters, struct histogram *histogram,
                    const struct event *event, uint64_t weight);

/* Add `other` to `sum`. */
void counters_add(struct counters *sum, const struct counters *other);
void histogram_add(struct histogram *sum, const struct histogram *other);
