#include "archive/format/minute.h"

#include <float.h>
#include <math.h>

#include "base/clock.h"
#include "line/encode.h"

int64_t minute_of(int64_t time)
{
    const int64_t offset = (time % MINUTE + MINUTE) % MINUTE;

    return time >= INT64_MIN + offset ? time - offset : INT64_MIN;
}

bool minute_of_points(const struct archive_row *point, size_t count, struct field_value *columns)
{
    for (size_t i = 0; i < point->shape->count; i++, columns += MINUTE_COLUMNS) {
        const enum field_type type = point->shape->fields[i].type;
        struct field_value value = point->values[i];
        if (type == FIELD_BOOLEAN)
            value = (struct field_value){value_number(&value) != 0 ? 1 : 0};
        columns[MINUTE_COUNT] = (struct field_value){(int64_t)count};
        columns[MINUTE_SUM] = type == FIELD_STRING ? (struct field_value){0} : value;
        columns[MINUTE_MIN] = columns[MINUTE_SUM];
        columns[MINUTE_MAX] = value;
        struct field_value *sum = &columns[MINUTE_SUM];
        if (count > 1 &&
            (sum->text != NULL || __builtin_mul_overflow(sum->digits, count, &sum->digits)))
            return false;
    }
    return true;
}

/* The digits of two plain numbers at one scale. False if either is not plain, or does not fit. */
static inline bool align(const struct field_value *one, const struct field_value *other,
                         int64_t digits[2])
{
    const unsigned decimals = MAX(one->decimals, other->decimals);

    return one->text == NULL && other->text == NULL && value_scale(one, decimals, &digits[0]) &&
           value_scale(other, decimals, &digits[1]);
}

static inline bool is_less(const struct field_value *one, const struct field_value *other)
{
    int64_t digits[2];

    return align(one, other, digits) ? digits[0] < digits[1]
                                     : value_number(one) < value_number(other);
}

static void add_as_doubles(struct block_builder *builder, struct field_value *sum,
                           const struct field_value *part)
{
    struct buf text = {0};

    line_add_exact(&text, fmax(fmin(value_number(sum) + value_number(part), DBL_MAX), -DBL_MAX));
    *sum = block_keep(builder, value_of_field(buf_span(&text)));
    buf_free(&text);
}

static inline void add(struct block_builder *builder, struct field_value *sum,
                       const struct field_value *part)
{
    int64_t digits[2];
    int64_t total = 0;

    if (!align(sum, part, digits) || __builtin_add_overflow(digits[0], digits[1], &total)) {
        add_as_doubles(builder, sum, part);
        return;
    }
    sum->digits = total;
    sum->decimals = MAX(sum->decimals, part->decimals);
}

void minute_combine(struct block_builder *builder, const struct field_value *part)
{
    struct field_value *so_far = block_last_values(builder);

    for (size_t i = 0; i < builder->shape->count; i++) {
        add(builder, &so_far[MINUTE_COUNT], &part[MINUTE_COUNT]);
        add(builder, &so_far[MINUTE_SUM], &part[MINUTE_SUM]);
        if (is_less(&part[MINUTE_MIN], &so_far[MINUTE_MIN]))
            so_far[MINUTE_MIN] = block_keep(builder, part[MINUTE_MIN]);
        if (builder->shape->fields[i].type == FIELD_STRING ||
            is_less(&so_far[MINUTE_MAX], &part[MINUTE_MAX]))
            so_far[MINUTE_MAX] = block_keep(builder, part[MINUTE_MAX]);
        so_far += MINUTE_COLUMNS;
        part += MINUTE_COLUMNS;
    }
}
