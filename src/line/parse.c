/* Parsing and checking a line from an untrusted source. */
#include "line/parse.h"

#include <ctype.h>
#include <math.h>

#include "line/tokens.h"

/* InfluxDB's bound on a series key, a separator of four bytes and a field's name together. */
enum {
    KEY_AND_FIELD_LIMIT = 65535 - 4
};

/* A number this short with no exponent is always within a double's range. */
enum {
    SAFE_NUMBER_LENGTH = 300
};

/* The keys of a line's tags are held on the stack to find a repeated one. */
enum {
    TAG_LIMIT = 1000,
    SLOTS_PER_TAG = 4,
};

/* The one problem that more text can cure. */
static const char UNBALANCED_QUOTES[] = "unbalanced quotes";

/* A hash table, so that the order of the tags makes no difference to the time. */
static bool has_repeated_key(const struct span *keys, size_t count)
{
    uint16_t slots[SLOTS_PER_TAG * TAG_LIMIT]; /* each is a key's index plus 1, or 0 if free */
    const size_t slot_count = SLOTS_PER_TAG * count;

    memset(slots, 0, slot_count * sizeof *slots);
    for (size_t i = 0; i < count; i++) {
        size_t at = ((span_hash_quickly(keys[i], 0) >> 32) * slot_count) >> 32;
        for (; slots[at] != 0; at = at + 1 < slot_count ? at + 1 : 0)
            if (span_equal(keys[slots[at] - 1], keys[i]))
                return true;
        slots[at] = (uint16_t)(i + 1);
    }
    return false;
}

static bool sorts_before(struct span left, struct span right)
{
    for (size_t i = 0; i < MIN(left.length, right.length); i++)
        if (left.data[i] != right.data[i])
            return (unsigned char)left.data[i] < (unsigned char)right.data[i];
    return left.length < right.length;
}

static const char *check_tags(struct span *rest)
{
    struct span keys[TAG_LIMIT];
    size_t count = 0;
    bool is_sorted = true;
    struct span key;
    struct span value;

    while (scan_tag(rest, &key, &value)) {
        if (key.length == 0)
            return "missing tag key";
        if (value.length == 0)
            return "missing tag value";
        if (peek(rest) == '=')
            return "invalid tag format";
        if (span_is(key, "time"))
            return "invalid tag key: time";
        if (count == TAG_LIMIT)
            return "more than 1000 tags";
        is_sorted = is_sorted && (count == 0 || sorts_before(keys[count - 1], key));
        keys[count++] = key;
    }
    return !is_sorted && has_repeated_key(keys, count) ? "duplicate tags" : NULL;
}

static size_t skip_digits(struct span *rest)
{
    size_t count = 0;

    while (count < rest->length && (unsigned)(rest->data[count] - '0') <= 9)
        count++;
    return consume(rest, count).length;
}

static bool is_finite(struct span number)
{
    char *text = xstrndup(number.data, number.length);
    const bool finite = isfinite(strtod(text, NULL));

    free(text);
    return finite;
}

static const char *check_float(struct span value)
{
    struct span rest = value;

    skip(&rest, '-');
    size_t digits = skip_digits(&rest);
    if (skip(&rest, '.'))
        digits += skip_digits(&rest);
    const bool exponent = skip(&rest, 'e') || skip(&rest, 'E');
    if (exponent && !skip(&rest, '+'))
        skip(&rest, '-');
    if (digits == 0 || (exponent && skip_digits(&rest) == 0) || rest.length > 0)
        return "invalid number";
    if ((exponent || value.length > SAFE_NUMBER_LENGTH) && !is_finite(value))
        return "number out of range";
    return NULL;
}

static const char *check_value(const struct field *field)
{
    static const char *const BOOLEANS[] = {"t", "T", "true",  "True",  "TRUE",
                                           "f", "F", "false", "False", "FALSE"};
    int64_t number = 0;
    uint64_t magnitude = 0;

    switch (field->type) {
    case FIELD_FLOAT:
        return check_float(field->value);
    case FIELD_INTEGER:
        if (!span_to_i64((struct span){field->value.data, field->value.length - 1}, &number))
            return "invalid or out-of-range integer";
        return NULL;
    case FIELD_UNSIGNED:
        if (!span_to_u64((struct span){field->value.data, field->value.length - 1}, &magnitude))
            return "invalid or out-of-range unsigned integer";
        return NULL;
    case FIELD_BOOLEAN:
        for (size_t i = 0; i < COUNT_OF(BOOLEANS); i++)
            if (span_is(field->value, BOOLEANS[i]))
                return NULL;
        return "invalid boolean (a string needs double quotes)";
    case FIELD_STRING:
        break;
    }
    return field->value.length == 0 ? UNBALANCED_QUOTES : NULL;
}

/* Skips a plain value such as 12 or 0.5, the common case, in one scan. False for any other. */
static bool skip_plain_number(struct span *rest)
{
    struct span after = *rest;

    if (skip_digits(&after) == 0)
        return false;
    if (skip(&after, '.') && skip_digits(&after) == 0)
        return false;
    if ((ENDS[(unsigned char)peek(&after)] & ENDS_MEASUREMENT) == 0 ||
        rest->length - after.length > SAFE_NUMBER_LENGTH)
        return false;
    *rest = after;
    return true;
}

static const char *check_other_value(struct span *rest, struct line *line)
{
    struct field field;

    scan_value(rest, &field);
    if (field.value.length == 0 && field.type != FIELD_STRING)
        return "missing field value";
    if (field.type == FIELD_FLOAT && find_bare_point(field.value) != NULL)
        line->has_bare_point = true;
    return check_value(&field);
}

static const char *check_fields(struct span *rest, struct line *line)
{
    bool has_field = false; /* InfluxDB drops one that is named "time" */

    do {
        const struct span name = scan_field_name(rest);
        if (!skip(rest, '='))
            return "invalid field format";
        if (name.length == 0)
            return "missing field key";
        /* InfluxDB would read on into the next field's name. */
        if (span_end(name)[-1] == '\\')
            return "field key ends in a backslash";
        has_field = has_field || !span_is(name, "time");
        if (line->key.length + name.length > KEY_AND_FIELD_LIMIT)
            return "max key length exceeded";
        const char *problem = skip_plain_number(rest) ? NULL : check_other_value(rest, line);
        if (problem != NULL)
            return problem;
    } while (skip(rest, ','));
    if (!isspace((unsigned char)peek(rest)))
        return "text after a string's closing quote";
    return has_field ? NULL : "invalid field name: time";
}

static const char *check_timestamp(struct span *rest, struct line *line)
{
    skip_spaces(rest);
    line->has_timestamp = peek(rest) != '\n';
    if (!line->has_timestamp)
        return NULL;
    struct span after = *rest;
    if (!span_take_i64(&after, &line->timestamp))
        return "bad timestamp";
    *rest = after;
    line->text = span_between(line->text.data, rest->data);
    skip_spaces(rest);
    return peek(rest) == '\n' ? NULL : "bad timestamp";
}

static const char *check_point(struct span *rest, struct line *line)
{
    const char *start = rest->data;

    line->measurement = scan_name(rest, ENDS_MEASUREMENT);
    if (line->measurement.length == 0)
        return "missing measurement";
    const char *problem = check_tags(rest);
    if (problem != NULL)
        return problem;
    line->key = span_between(start, rest->data);
    skip_spaces(rest);
    if (peek(rest) == '\n')
        return "missing fields";
    const char *fields = rest->data;
    problem = check_fields(rest, line);
    if (problem != NULL)
        return problem;
    line->fields = span_between(fields, rest->data);
    line->text = span_between(start, rest->data);
    problem = check_timestamp(rest, line);
    if (problem == NULL && line->text.length > LINE_LENGTH_LIMIT)
        return "line longer than 1 MiB";
    return problem;
}

/* False if a stray quote was paired with the opening quote of a string on a later line. */
static bool ends_like_a_value(struct span string, struct span rest)
{
    return span_end(string)[-2] != '=' &&
           (peek(&rest) == ',' || isspace((unsigned char)peek(&rest)));
}

/* Skips a bad line, including any lines inside its strings, which must not be read as points. */
static enum line_kind skip_bad_line(struct span *rest, struct span *text)
{
    const char *start = rest->data;
    enum line_kind kind = LINE_BAD;

    while (peek(rest) != '\n') {
        if (*consume(rest, 1).data != '=' || peek(rest) != '"')
            continue;
        struct span after = *rest;
        const struct span string = scan_string(&after);
        if (string.length == 0)
            kind = LINE_OPEN;
        else if (ends_like_a_value(string, after))
            *rest = after;
    }
    *text = span_trim(span_between(start, rest->data));
    skip(rest, '\n');
    return kind;
}

enum line_kind line_parse(struct span *rest, struct line *line, const char **problem)
{
    struct span cursor = *rest;

    *line = (struct line){0};
    *problem = NULL;
    skip_spaces(&cursor);
    if (peek(&cursor) == '\n' || peek(&cursor) == '#') {
        span_next(rest, '\n', &line->text);
        line->text = span_trim(line->text);
        return LINE_BLANK;
    }
    *problem = check_point(&cursor, line);
    if (*problem != NULL) {
        const enum line_kind kind = skip_bad_line(rest, &line->text);
        return *problem == UNBALANCED_QUOTES ? LINE_OPEN : kind;
    }
    skip(&cursor, '\n');
    *rest = cursor;
    return LINE_POINT;
}
