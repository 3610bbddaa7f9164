#include <ctype.h>
#include <float.h>

#include "line/parse.h"

static const double POWERS_OF_TEN[DBL_DIG + 1] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/*
 * Nearly every value is a few plain digits. Those and their power of ten are exact as doubles, so
 * one division gives what strtod would, in a tenth of the time. In a valid line a comma, a space or
 * a type suffix follows each number, which is where strtod stops.
 */
static double read_real(struct span text)
{
    uint64_t digits = 0;
    size_t decimals = 0;

    if (text.length > DBL_DIG)
        return strtod(text.data, NULL);
    for (size_t i = 0; i < text.length; i++) {
        const unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit <= 9)
            digits = digits * 10 + digit;
        else if (text.data[i] == '.')
            decimals = text.length - i - 1;
        else
            return strtod(text.data, NULL);
    }
    return (double)digits / POWERS_OF_TEN[decimals];
}

bool line_take_plain_field(struct span *fields, struct span name, double *value)
{
    const char *end = span_end(*fields);
    const char *point = NULL;
    uint64_t digits = 0;

    if (fields->length <= name.length || memcmp(fields->data, name.data, name.length) != 0)
        return false;
    const char *start = fields->data + name.length;
    const char *at = start;
    for (; at < end; at++) {
        const unsigned digit = (unsigned)(*at - '0');
        if (digit <= 9)
            digits = digits * 10 + digit;
        else if (*at == '.')
            point = at;
        else
            break;
    }
    const char *after = at < end && *at == 'i' ? at + 1 : at;
    if (at == start || at - start > DBL_DIG || (after < end && *after != ','))
        return false;
    *value = point != NULL ? (double)digits / POWERS_OF_TEN[at - point - 1] : (double)digits;
    *fields = span_between(MIN(after + 1, end), end);
    return true;
}

double line_field_number(const struct field *field)
{
    const struct span value = field->value;

    if (field->type == FIELD_BOOLEAN)
        return tolower((unsigned char)value.data[0]) == 't' ? 1 : 0;
    return read_real(
        (struct span){value.data, value.length - (field->type == FIELD_FLOAT ? 0 : 1)});
}
