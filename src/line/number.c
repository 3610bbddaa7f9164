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

double line_field_number(const struct field *field)
{
    const struct span value = field->value;

    if (field->type == FIELD_BOOLEAN)
        return tolower((unsigned char)value.data[0]) == 't' ? 1 : 0;
    return read_real(
        (struct span){value.data, value.length - (field->type == FIELD_FLOAT ? 0 : 1)});
}
