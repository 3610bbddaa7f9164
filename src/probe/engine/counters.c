#include "probe/engine/counters.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"

#define PERCENTILE_PREFIX "latency_p"

enum {
    FIRST_DOUBLING = 10, /* latencies under 2^10 ns share the first bucket */
    STEP_BITS = 3,
    STEPS = 1 << STEP_BITS,
    PERCENTILE_DIGITS = 4,
    LAST_BIT = 63,
};

static const char *const NAMES[] = {
    [VALUE_OPS] = "ops",
    [VALUE_READ_BYTES] = "read_bytes",
    [VALUE_WRITE_BYTES] = "write_bytes",
    [VALUE_BANDWIDTH] = "bandwidth",
    [VALUE_CAP_ISSUES] = "cap_issues",
    [VALUE_ERRORS] = "errors",
    [VALUE_LATENCY] = "latency",
    [VALUE_LATENCY_MAX] = "latency_max",
    [VALUE_LATENCY_PERCENTILE] = "latency_p50, latency_p99, latency_p999 and other percentiles",
};

/* The digits follow a decimal point, so "999" is 99.9 %. That rules out "5" and "100". */
static bool parse_percentile(struct span name, struct value *value)
{
    const size_t prefix = strlen(PERCENTILE_PREFIX);
    uint64_t number = 0;

    if (name.length < prefix + 2 || name.length > prefix + PERCENTILE_DIGITS ||
        !span_is_nocase((struct span){name.data, prefix}, PERCENTILE_PREFIX))
        return false;
    const struct span digits = span_after(name, prefix);
    if (!span_to_u64(digits, &number) || number == 0 || (digits.length > 2 && number % 10 == 0))
        return false;
    value->kind = VALUE_LATENCY_PERCENTILE;
    value->quantile = (double)number / pow(10, (double)digits.length);
    snprintf(value->name.text, sizeof value->name.text, PERCENTILE_PREFIX "%.*s",
             SPAN_ARGS(digits));
    return true;
}

bool value_parse(struct span name, struct value *value)
{
    *value = (struct value){0};
    if (span_is_nocase(name, "latency_mean")) {
        *value = (struct value){.kind = VALUE_LATENCY, .name = {"latency_mean"}};
        return true;
    }
    for (enum value_kind kind = VALUE_OPS; kind < VALUE_LATENCY_PERCENTILE; kind++) {
        if (span_is_nocase(name, NAMES[kind])) {
            value->kind = kind;
            text_copy_truncated(value->name.text, sizeof value->name.text, span_of(NAMES[kind]));
            return true;
        }
    }
    return parse_percentile(name, value);
}

void value_list(unsigned kinds, struct buf *out)
{
    const char *separator = "";

    for (size_t kind = 0; kind < COUNT_OF(NAMES); kind++) {
        if ((kinds & VALUE_BIT(kind)) != 0) {
            buf_format(out, "%s%s", separator, NAMES[kind]);
            separator = ", ";
        }
    }
}

bool value_is_total(const struct value *value)
{
    return (VALUE_BIT(value->kind) & (LATENCY_VALUES | VALUE_BIT(VALUE_BANDWIDTH))) == 0;
}

static size_t bucket_of(int64_t latency)
{
    if (latency < 1 << FIRST_DOUBLING)
        return 0;
    const int doubling = LAST_BIT - __builtin_clzll((uint64_t)latency);
    const int step = (int)(latency >> (doubling - STEP_BITS)) - STEPS;
    return (size_t)MIN(1 + (doubling - FIRST_DOUBLING) * STEPS + step, HISTOGRAM_BUCKETS - 1);
}

static double middle_of(size_t bucket)
{
    if (bucket == 0)
        return ldexp(0.5, FIRST_DOUBLING);
    const int doubling = FIRST_DOUBLING + (int)(bucket - 1) / STEPS;
    return ldexp(STEPS + (double)((bucket - 1) % STEPS) + 0.5, doubling - STEP_BITS);
}

static double percentile(const struct counters *counters, const struct histogram *histogram,
                         double quantile)
{
    const double rank = quantile * (double)counters->timed;
    uint64_t below = 0;

    if (histogram == NULL)
        return NAN;
    /* The last bucket has no upper end, so the maximum is used for it. */
    for (size_t i = 0; i < HISTOGRAM_BUCKETS - 1; i++) {
        below += histogram->counts[i];
        if ((double)below >= rank)
            return fmin(middle_of(i), (double)counters->latency_max);
    }
    return (double)counters->latency_max;
}

double value_of(const struct value *value, const struct counters *counters,
                const struct histogram *histogram, int64_t duration)
{
    const double bytes = (double)counters->read_bytes + (double)counters->write_bytes;

    if ((VALUE_BIT(value->kind) & LATENCY_VALUES) != 0 && counters->timed == 0)
        return NAN;
    switch (value->kind) {
    case VALUE_OPS:
        return (double)counters->ops;
    case VALUE_READ_BYTES:
        return (double)counters->read_bytes;
    case VALUE_WRITE_BYTES:
        return (double)counters->write_bytes;
    case VALUE_BANDWIDTH:
        return duration > 0 ? bytes * SECOND / (double)duration : NAN;
    case VALUE_CAP_ISSUES:
        return (double)counters->cap_issues;
    case VALUE_ERRORS:
        return counters->outcomes > 0 || counters->ops == 0 ? (double)counters->errors : NAN;
    case VALUE_LATENCY:
        return counters->latency_sum / (double)counters->timed / MILLISECOND;
    case VALUE_LATENCY_MAX:
        return (double)counters->latency_max / MILLISECOND;
    case VALUE_LATENCY_PERCENTILE:
        return percentile(counters, histogram, value->quantile) / MILLISECOND;
    }
    return NAN;
}

struct short_text value_format(const struct value *value, double number)
{
    struct short_text text = {"-"};

    if (!(number >= 0 && number < (double)UINT64_MAX))
        return text;
    if ((VALUE_BIT(value->kind) & BYTE_VALUES) != 0)
        snprintf(text.text, sizeof text.text, "%.40s%s", text_approx_size((uint64_t)number).text,
                 value->kind == VALUE_BANDWIDTH ? "/s" : "");
    else if (value_is_total(value))
        snprintf(text.text, sizeof text.text, "%.0f", number);
    else
        snprintf(text.text, sizeof text.text, "%.*f ms", number < 1 ? 3 : 2, number);
    return text;
}

void counters_count(struct counters *counters, struct histogram *histogram,
                    const struct event *event, uint64_t weight)
{
    counters->ops += event->ops * weight;
    counters->read_bytes += event->read_bytes * weight;
    counters->write_bytes += event->write_bytes * weight;
    counters->cap_issues += event->cap_issues * weight;
    counters->errors += event->outcome == OUTCOME_FAILED ? weight : 0;
    counters->outcomes += event->outcome != OUTCOME_UNKNOWN ? weight : 0;
    if (event->latency < 0)
        return;
    counters->timed += weight;
    counters->latency_sum += (double)event->latency * (double)weight;
    counters->latency_max = MAX(counters->latency_max, event->latency);
    if (histogram != NULL)
        histogram->counts[bucket_of(event->latency)] += weight;
}

void counters_add(struct counters *sum, const struct counters *other)
{
    sum->ops += other->ops;
    sum->read_bytes += other->read_bytes;
    sum->write_bytes += other->write_bytes;
    sum->cap_issues += other->cap_issues;
    sum->errors += other->errors;
    sum->outcomes += other->outcomes;
    sum->timed += other->timed;
    sum->latency_sum += other->latency_sum;
    sum->latency_max = MAX(sum->latency_max, other->latency_max);
}

void histogram_add(struct histogram *sum, const struct histogram *other)
{
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        sum->counts[i] += other->counts[i];
}
