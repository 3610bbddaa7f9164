/*
 * The scanner for line protocol, private to this directory. Each function moves `rest` past the
 * token that it finds, and does not validate it. They are inline because every spooled byte passes
 * through them.
 */
#pragma once

#include <ctype.h>

#include "line/parse.h"

/* The bytes that matter in a name, as a table, since this is the parser's inner loop. */
enum {
    ENDS_MEASUREMENT = 1,
    ENDS_NAME = 2,
    ESCAPES = 4,
};
static const unsigned char ENDS[256] = {
    [','] = ENDS_MEASUREMENT | ENDS_NAME,
    [' '] = ENDS_MEASUREMENT | ENDS_NAME,
    ['\n'] = ENDS_MEASUREMENT | ENDS_NAME,
    ['='] = ENDS_NAME,
    ['\\'] = ESCAPES,
};

/* So many bytes are scanned with one test for the end of the text. Most names are shorter. */
enum {
    SCAN_STEP = 16
};

/* The next byte. The end of the text reads as a line end. */
static inline char peek(const struct span *rest)
{
    if (rest->length == 0)
        return '\n';
    return rest->data[0];
}

static inline bool skip(struct span *rest, char byte)
{
    if (rest->length == 0 || rest->data[0] != byte)
        return false;
    *rest = span_after(*rest, 1);
    return true;
}

static inline struct span consume(struct span *rest, size_t length)
{
    const struct span consumed = {rest->data, length};

    *rest = span_after(*rest, length);
    return consumed;
}

static inline void skip_spaces(struct span *rest)
{
    while (skip(rest, ' ') || skip(rest, '\t') || skip(rest, '\r'))
        continue;
}

/* The position of the first byte from `at` on that is in ENDS, or the length if there is none. */
static inline size_t find_special(const struct span *text, size_t at)
{
    const unsigned char *bytes = (const unsigned char *)text->data;

    for (; at + SCAN_STEP <= text->length; at += SCAN_STEP) {
#pragma GCC unroll 16
        for (size_t i = 0; i < SCAN_STEP; i++)
            if (ENDS[bytes[at + i]] != 0)
                return at + i;
    }
    while (at < text->length && ENDS[bytes[at]] == 0)
        at++;
    return at;
}

/* In a series key, any byte after a backslash is escaped, even after a second backslash. */
static inline struct span scan_name(struct span *rest, unsigned char ends)
{
    size_t length = 0;

    for (; (length = find_special(rest, length)) < rest->length; length++) {
        const char byte = rest->data[length];
        if ((ENDS[(unsigned char)byte] & ends) != 0 &&
            (length == 0 || rest->data[length - 1] != '\\' || byte == '\n'))
            break;
    }
    return consume(rest, length);
}

/* InfluxDB does not check a value's first byte, so that byte may be an unescaped "=". */
static inline struct span scan_tag_value(struct span *rest)
{
    const char *start = rest->data;

    skip(rest, '=');
    return span_between(start, span_end(scan_name(rest, ENDS_NAME)));
}

static inline bool scan_tag(struct span *tags, struct span *key, struct span *value)
{
    if (!skip(tags, ','))
        return false;
    *key = scan_name(tags, ENDS_NAME);
    *value = skip(tags, '=') ? scan_tag_value(tags) : (struct span){tags->data, 0};
    return true;
}

/* Among fields, unlike in the key, a second backslash is escaped by the first. */
static inline struct span scan_field_name(struct span *rest)
{
    size_t length = 0;

    while ((length = find_special(rest, length)) < rest->length && rest->data[length] == '\\') {
        length++;
        if (length < rest->length && rest->data[length] != '\n')
            length++;
    }
    return consume(rest, length);
}

/* Consumes nothing if the closing quote is missing. */
static inline struct span scan_string(struct span *rest)
{
    for (size_t at = 1; at < rest->length; at++) {
        if (rest->data[at] == '"')
            return consume(rest, at + 1);
        if (rest->data[at] == '\\')
            at++;
    }
    return consume(rest, 0);
}

/* The decimal point of a number if a digit is missing before or after it, or NULL. */
static inline const char *find_bare_point(struct span number)
{
    const char *point = memchr(number.data, '.', number.length);

    if (point != NULL && point > number.data && isdigit((unsigned char)point[-1]) &&
        point + 1 < span_end(number) && isdigit((unsigned char)point[1]))
        return NULL;
    return point;
}

static inline void scan_value(struct span *rest, struct field *field)
{
    const char first = peek(rest);
    size_t length = 0;

    if (first == '"') {
        field->type = FIELD_STRING;
        field->value = scan_string(rest);
        return;
    }
    while (length < rest->length && rest->data[length] != '\r' &&
           (ENDS[(unsigned char)rest->data[length]] & ENDS_MEASUREMENT) == 0)
        length++;
    field->value = consume(rest, length);
    if (isalpha((unsigned char)first))
        field->type = FIELD_BOOLEAN;
    else if (length > 0 && field->value.data[length - 1] == 'i')
        field->type = FIELD_INTEGER;
    else if (length > 0 && field->value.data[length - 1] == 'u')
        field->type = FIELD_UNSIGNED;
    else
        field->type = FIELD_FLOAT;
}
