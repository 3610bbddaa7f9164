#include "archive/format/value.h"

#include <ctype.h>
#include <math.h>

#include "line/encode.h"

const int64_t TEN_TO_THE[DIGIT_LIMIT + 1] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
};

/* Up to this, digits are exact as a double, and one division rounds as strtod does. */
#define EXACT_LIMIT (INT64_C(1) << 53)

struct field_value value_of_field(struct span text)
{
    struct span rest = text;
    struct field_value value;

    return value_take_plain(&rest, &value) && rest.length == 0 ? value : value_of_text(text);
}

void value_add_text(struct buf *out, const struct field_value *value)
{
    if (value->text != NULL) {
        buf_add_span(out, value_text(value));
        return;
    }
    char *const start = buf_room(out, 2 * (size_t)LINE_NUMBER_SIZE);
    char *at = start;
    const uint64_t digits = value->digits < 0 ? -(uint64_t)value->digits : (uint64_t)value->digits;

    if (value->digits < 0)
        *at++ = '-';
    if (value->decimals == 0) {
        at = line_put_unsigned(at, digits);
    } else {
        /* The 1 before the fraction keeps its leading zeros, and the point then overwrites it. */
        const uint64_t one = (uint64_t)TEN_TO_THE[value->decimals];
        char *point = line_put_unsigned(at, digits / one);
        at = line_put_unsigned(point, one + digits % one);
        *point = '.';
    }
    out->length += (size_t)(at - start);
}

bool value_equal(const struct field_value *one, const struct field_value *other)
{
    if (one->text != NULL && other->text != NULL)
        return span_equal(value_text(one), value_text(other));
    return one->text == other->text && one->digits == other->digits &&
           one->decimals == other->decimals;
}

double value_number(const struct field_value *value)
{
    struct buf text = {0};

    if (value->text == NULL && value->digits > -EXACT_LIMIT && value->digits < EXACT_LIMIT)
        return (double)value->digits / (double)TEN_TO_THE[value->decimals];
    value_add_text(&text, value);
    const char *start = buf_text(&text);
    const double number = tolower((unsigned char)*start) == 't' ? 1 : strtod(start, NULL);
    buf_free(&text);
    return isfinite(number) ? number : 0;
}
