#include "line/encode.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "line/tokens.h"

#define SUBSTITUTE '_'
#define MEASUREMENT_SPECIALS ", "
#define NAME_SPECIALS ", ="

/* Up to this value, a double represents thousandths exactly. */
#define LARGEST_ROUNDED 9e12

static bool is_control(char byte)
{
    return (unsigned char)byte < ' ' || byte == '\x7f';
}

/* Only a backslash that could be read as an escape is replaced, so systemd's "\x2d" is kept. */
static bool is_dangerous_backslash(struct span name, size_t at)
{
    return name.data[at] == '\\' &&
           (at + 1 == name.length || strchr("\\" NAME_SPECIALS, name.data[at + 1]) != NULL);
}

static char substituted(struct span name, size_t at)
{
    if (is_control(name.data[at]) || is_dangerous_backslash(name, at))
        return SUBSTITUTE;
    return name.data[at];
}

static bool is_plain(char byte)
{
    return !is_control(byte) && byte != ' ' && byte != ',' && byte != '=' && byte != '\\';
}

static void add_name(struct buf *out, struct span name, const char *specials)
{
    size_t plain = 0;

    if (name.length == 0)
        buf_add_char(out, SUBSTITUTE);
    while (plain < name.length && is_plain(name.data[plain]))
        plain++;
    buf_add(out, name.data, plain);
    for (size_t i = plain; i < name.length; i++) {
        const char byte = substituted(name, i);
        if (strchr(specials, byte) != NULL)
            buf_add_char(out, '\\');
        buf_add_char(out, byte);
    }
}

bool line_keeps_name(struct span name)
{
    for (size_t i = 0; i < name.length; i++)
        if (substituted(name, i) != name.data[i])
            return false;
    return name.length > 0;
}

struct span line_tag_key(struct span key)
{
    if (span_is(key, "time"))
        return span_of("time_");
    if (span_is(key, "_field"))
        return span_of("_field_");
    if (span_is(key, "_measurement"))
        return span_of("_measurement_");
    return key.length > 0 ? key : span_of("_");
}

static struct span key_of(const struct tag *tag)
{
    return line_tag_key(span_of(tag->key));
}

/* Keys are compared as the database will see them, since it refuses a point that has one twice. */
static int compare_keys(const struct tag *one, const struct tag *other)
{
    /* Most keys differ in their first byte. */
    if (one->key[0] != other->key[0] && is_plain(one->key[0]) && is_plain(other->key[0]))
        return (unsigned char)one->key[0] - (unsigned char)other->key[0];

    const struct span left = key_of(one);
    const struct span right = key_of(other);
    for (size_t i = 0; i < MIN(left.length, right.length); i++) {
        const int order =
            (unsigned char)substituted(left, i) - (unsigned char)substituted(right, i);
        if (order != 0)
            return order;
    }
    return (left.length > right.length) - (left.length < right.length);
}

/* An insertion sort, which is stable. */
static void sort_tags(struct tag *tags, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const struct tag tag = tags[i];
        size_t at = i;
        for (; at > 0 && compare_keys(&tags[at - 1], &tag) > 0; at--)
            tags[at] = tags[at - 1];
        tags[at] = tag;
    }
}

void line_add_measurement(struct buf *out, struct span name)
{
    const size_t start = out->length;

    add_name(out, name, MEASUREMENT_SPECIALS);
    if (out->data[start] == '#')
        out->data[start] = SUBSTITUTE;
}

void line_add_key(struct buf *out, const char *measurement, struct tag *tags, size_t count)
{
    const struct tag *last = NULL;

    line_add_measurement(out, span_of(measurement));
    sort_tags(tags, count);
    for (const struct tag *tag = tags; count > 0; tag++, count--) {
        if (tag->value == NULL || tag->value[0] == '\0' ||
            (last != NULL && compare_keys(last, tag) == 0))
            continue;
        buf_add_char(out, ',');
        add_name(out, key_of(tag), NAME_SPECIALS);
        buf_add_char(out, '=');
        add_name(out, span_of(tag->value), NAME_SPECIALS);
        last = tag;
    }
}

void line_add_field_name(struct buf *out, struct span name)
{
    add_name(out, name, NAME_SPECIALS);
}

void line_add_tag_value(struct buf *out, struct span value)
{
    add_name(out, value, NAME_SPECIALS);
}

void line_add_string(struct buf *out, struct span text)
{
    buf_add_char(out, '"');
    for (size_t i = 0; i < text.length; i++) {
        const char byte = text.data[i];
        if (byte == '"' || byte == '\\')
            buf_add_char(out, '\\');
        if (byte == '\n' || byte == '\r')
            buf_add_char(out, ' ');
        else
            buf_add_char(out, byte);
    }
    buf_add_char(out, '"');
}

static char *put_exact(char *out, double value)
{
    int length = 0;

    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        length = snprintf(out, LINE_NUMBER_SIZE, "%.*g", digits, value);
        if (strtod(out, NULL) == value)
            break;
    }
    return out + length;
}

/* Most numbers have at most three decimals, and those need no printf. */
void line_add_exact(struct buf *out, double value)
{
    char *start = buf_room(out, LINE_NUMBER_SIZE);
    const bool is_round = rint(value * 1000) / 1000 == value;

    out->length += (size_t)((is_round ? line_put_rounded : put_exact)(start, value) - start);
}

void line_add_decimal(struct buf *out, struct span number)
{
    const char *point = find_bare_point(number);

    if (point != NULL) {
        buf_add_span(out, span_between(number.data, point));
        buf_add_text(out, point > number.data && isdigit((unsigned char)point[-1]) ? ".0" : "0.");
        number = span_between(point + 1, span_end(number));
    }
    buf_add_span(out, number);
}

char *line_put_timestamp(char *out, int64_t timestamp)
{
    *out++ = ' ';
    if (timestamp < 0)
        *out++ = '-';
    out = line_put_unsigned(out, timestamp < 0 ? -(uint64_t)timestamp : (uint64_t)timestamp);
    *out++ = '\n';
    return out;
}

void line_add_timestamp(struct buf *out, int64_t timestamp)
{
    char *start = buf_room(out, LINE_NUMBER_SIZE);

    out->length += (size_t)(line_put_timestamp(start, timestamp) - start);
}

char *line_put_unsigned(char *out, uint64_t value)
{
    char *end = out + 1;

    /* Divisions are slow: count the digits by multiplying, and write two for each division. */
    for (uint64_t power = 1, tenth = value / 10; power <= tenth; power *= 10)
        end++;
    char *at = end;
    for (; value >= 10; value /= 100) {
        const unsigned pair = (unsigned)(value % 100);
        *--at = (char)('0' + pair % 10);
        *--at = (char)('0' + pair / 10);
    }
    if (at > out)
        *out = (char)('0' + value);
    return end;
}

char *line_put_rounded(char *out, double value)
{
    if (fabs(value) > LARGEST_ROUNDED)
        return put_exact(out, value);

    const uint64_t thousandths = (uint64_t)llrint(fabs(value) * 1000);
    if (value < 0 && thousandths > 0)
        *out++ = '-';
    out = line_put_unsigned(out, thousandths / 1000);
    unsigned fraction = (unsigned)(thousandths % 1000);
    if (fraction > 0)
        *out++ = '.';
    for (; fraction > 0; fraction = fraction % 100 * 10)
        *out++ = (char)('0' + fraction / 100);
    return out;
}
