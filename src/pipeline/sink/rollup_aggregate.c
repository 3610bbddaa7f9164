#include "pipeline/sink/rollup_aggregate.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "line/encode.h"

static int64_t read_integer(const struct field *field)
{
    struct span digits = field->value;
    int64_t value = 0;

    if (field->type == FIELD_BOOLEAN)
        return tolower((unsigned char)digits.data[0]) == 't';
    return span_strip_suffix(&digits, "i") && span_to_i64(digits, &value) ? value : 0;
}

void aggregate_add(struct aggregate *aggregate, const struct field *field)
{
    const bool first = aggregate->count == 0;

    if (field->type == FIELD_STRING || (!first && field->type != aggregate->type))
        return;
    if (first)
        *aggregate = (struct aggregate){.type = field->type};
    if (field->type == FIELD_FLOAT) {
        const double value = line_field_number(field);
        aggregate->sum += value;
        aggregate->max.real = first ? value : MAX(aggregate->max.real, value);
    } else {
        const int64_t value = read_integer(field);
        aggregate->sum += (double)value;
        aggregate->max.integer = first ? value : MAX(aggregate->max.integer, value);
    }
    aggregate->count++;
}

static void add_label(struct buf *out, const char *prefix, struct span name)
{
    buf_add_char(out, ',');
    buf_add_text(out, prefix);
    buf_add_span(out, name);
    buf_add_char(out, '=');
}

static void add_max(const struct aggregate *aggregate, struct span name, struct buf *out)
{
    add_label(out, "max_", name);
    if (aggregate->type == FIELD_FLOAT)
        line_add_exact(out, aggregate->max.real);
    else if (aggregate->type == FIELD_INTEGER)
        buf_format(out, "%" PRId64 "i", aggregate->max.integer);
    else
        buf_add_text(out, aggregate->max.integer != 0 ? "true" : "false");
}

void aggregate_print(const struct aggregate *aggregate, struct span name, struct buf *out)
{
    if (aggregate->count == 0)
        return;
    if (aggregate->type != FIELD_BOOLEAN && isfinite(aggregate->sum)) {
        add_label(out, "mean_", name);
        line_add_exact(out, aggregate->sum / aggregate->count);
    }
    add_max(aggregate, name, out);
}

void aggregate_save(const struct aggregate *aggregate, struct span name, struct buf *out)
{
    if (aggregate->count == 0 || !isfinite(aggregate->sum))
        return;
    add_label(out, "count_", name);
    buf_format(out, "%" PRIu32, aggregate->count);
    add_label(out, "sum_", name);
    line_add_exact(out, aggregate->sum);
    add_max(aggregate, name, out);
}

bool aggregate_restore(struct span *fields, struct aggregate *aggregate, struct span *name)
{
    struct field count;
    struct field sum;
    struct field max;
    uint64_t values = 0;

    if (!line_next_field(fields, &count) || !line_next_field(fields, &sum) ||
        !line_next_field(fields, &max) || !span_to_u64(count.value, &values) ||
        values > UINT32_MAX || sum.type != FIELD_FLOAT || max.type == FIELD_STRING)
        return false;
    *aggregate = (struct aggregate){0};
    aggregate_add(aggregate, &max);
    aggregate->count = (uint32_t)values;
    aggregate->sum = line_field_number(&sum);
    *name = max.name;
    return span_strip_prefix(name, "max_");
}
