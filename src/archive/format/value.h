/* A field's value, in a form from which its exact text comes back. */
#pragma once

#include "base/buf.h"

/* So many decimal digits always fit in an int64_t. */
enum {
    DIGIT_LIMIT = 18
};

extern const int64_t TEN_TO_THE[DIGIT_LIMIT + 1];

/*
 * A plain decimal number is `digits` with a point before the last `decimals` of them. Anything
 * else is its text: a string with its quotes, a boolean, 1e3, 007. Neither has an "i" or a "u".
 */
struct field_value {
    int64_t digits;
    const char *text; /* borrowed; NULL for a plain number */
    uint32_t length;
    uint8_t decimals;
};

static inline struct field_value value_of_text(struct span text)
{
    return (struct field_value){.text = text.data, .length = (uint32_t)text.length};
}

static inline struct span value_text(const struct field_value *value)
{
    return (struct span){value->text, value->length};
}

/* Takes the plain number that `rest` starts with. False, with `rest` unchanged, if there is none.
 */
static inline bool value_take_plain(struct span *rest, struct field_value *value)
{
    const char *const end = span_end(*rest);
    const bool is_negative = rest->length > 0 && rest->data[0] == '-';
    const char *const start = rest->data + (is_negative ? 1 : 0);
    const char *at = start;
    uint64_t digits = 0;
    ptrdiff_t decimals = 0;

    for (; at < end && (unsigned)(*at - '0') <= 9; at++)
        digits = digits * 10 + (unsigned)(*at - '0');
    const ptrdiff_t whole = at - start;
    if (end - at > 1 && *at == '.' && (unsigned)(at[1] - '0') <= 9)
        for (at++; at < end && (unsigned)(*at - '0') <= 9; at++, decimals++)
            digits = digits * 10 + (unsigned)(*at - '0');
    if (whole == 0 || (whole > 1 && *start == '0') || whole + decimals > DIGIT_LIMIT ||
        (is_negative && digits == 0))
        return false;
    *value = (struct field_value){is_negative ? -(int64_t)digits : (int64_t)digits,
                                  .decimals = (uint8_t)decimals};
    *rest = span_between(at, end);
    return true;
}

/* A plain number if all of `text` is one. Otherwise it borrows `text`. */
struct field_value value_of_field(struct span text);

/* Appends the text that the value was read from. */
void value_add_text(struct buf *out, const struct field_value *value);

bool value_equal(const struct field_value *one, const struct field_value *other);

/* The number that it stands for. True is 1. False, a string and damaged text are 0. */
double value_number(const struct field_value *value);

/* The digits of a plain number with at least as many `decimals`. False if they do not fit. */
static inline bool value_scale(const struct field_value *value, unsigned decimals, int64_t *digits)
{
    return !__builtin_mul_overflow(value->digits, TEN_TO_THE[decimals - value->decimals], digits);
}
