#include "base/span.h"

#include <ctype.h>
#include <limits.h>
#include <strings.h>
#include <sys/param.h>

#define UTF8_BOM "\xEF\xBB\xBF"
#define FNV_OFFSET UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

/* 2^64 divided by the golden ratio: odd, with well-spread bits. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* So many digits always fit 64 bits. */
enum {
    SAFE_DIGITS = 19,
    SAFE_HEX_DIGITS = 16,
};

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static bool is_digit(char byte)
{
    return (unsigned)(byte - '0') <= 9;
}

bool span_is_nocase(struct span span, const char *word)
{
    return span.length == strlen(word) && strncasecmp(span.data, word, span.length) == 0;
}

bool span_contains(struct span span, const char *text)
{
    return memmem(span.data, span.length, text, strlen(text)) != NULL;
}

bool span_strip_suffix(struct span *span, const char *suffix)
{
    const size_t length = strlen(suffix);

    if (span->length < length || memcmp(span_end(*span) - length, suffix, length) != 0)
        return false;
    span->length -= length;
    return true;
}

void span_strip_bom(struct span *span)
{
    span_strip_prefix(span, UTF8_BOM);
}

struct span span_trim(struct span span)
{
    while (span.length > 0 && isspace((unsigned char)span.data[0]))
        span = span_after(span, 1);
    while (span.length > 0 && isspace((unsigned char)span.data[span.length - 1]))
        span.length--;
    return span;
}

bool span_next(struct span *rest, char separator, struct span *piece)
{
    if (rest->length == 0)
        return false;
    const char *found = memchr(rest->data, separator, rest->length);
    *piece = found != NULL ? span_between(rest->data, found) : *rest;
    *rest = span_after(*rest, piece->length + (found != NULL ? 1 : 0));
    return true;
}

bool span_next_word(struct span *rest, struct span *word)
{
    const char *end = span_end(*rest);
    const char *start = rest->data;

    while (start < end && is_blank(*start))
        start++;
    const char *stop = start;
    while (stop < end && !is_blank(*stop))
        stop++;
    *word = span_between(start, stop);
    *rest = span_between(stop, end);
    return word->length > 0;
}

/* Consumes the digits at the start of `rest`. False if there are none, or they do not fit. */
static inline bool take_u64(struct span *rest, uint64_t *number)
{
    const size_t safe_length = MIN(rest->length, SAFE_DIGITS);
    uint64_t value = 0;
    size_t length = 0;

    for (; length < safe_length && is_digit(rest->data[length]); length++)
        value = value * 10 + (unsigned)(rest->data[length] - '0');
    for (; length < rest->length && is_digit(rest->data[length]); length++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, rest->data[length] - '0', &value))
            return false;
    if (length == 0)
        return false;
    *number = value;
    *rest = span_after(*rest, length);
    return true;
}

size_t span_next_numbers(struct span *rest, uint64_t *numbers, size_t max)
{
    struct span unread = *rest; /* a local copy, which the compiler can keep in registers */
    struct span word;
    size_t count = 0;

    for (uint64_t value = 0; count < max; numbers[count++] = value) {
        while (unread.length > 0 && is_blank(unread.data[0]))
            unread = span_after(unread, 1);
        struct span after = unread;
        if (!take_u64(&after, &value) || (after.length > 0 && !is_blank(after.data[0]))) {
            span_next_word(&unread, &word);
            break;
        }
        unread = after;
    }
    *rest = unread;
    return count;
}

bool span_take_i64(struct span *rest, int64_t *number)
{
    const int sign = span_strip_prefix(rest, "-") ? -1 : 1;
    uint64_t magnitude = 0;

    return take_u64(rest, &magnitude) && !__builtin_mul_overflow(magnitude, sign, number);
}

bool span_to_u64(struct span span, uint64_t *number)
{
    uint64_t value = 0;
    const bool ok = take_u64(&span, &value) && span.length == 0;

    if (ok)
        *number = value;
    return ok;
}

bool span_to_i64(struct span span, int64_t *number)
{
    int64_t value = 0;
    const bool ok = span_take_i64(&span, &value) && span.length == 0;

    if (ok)
        *number = value;
    return ok;
}

bool span_to_hex(struct span digits, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < digits.length; i++) {
        const int digit = tolower((unsigned char)digits.data[i]);
        if (!isxdigit(digit))
            return false;
        *number = *number << 4 | (uint64_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    return digits.length > 0 && digits.length <= SAFE_HEX_DIGITS;
}

bool span_next_i64(struct span *rest, int64_t *number)
{
    struct span word;

    return span_next_word(rest, &word) && span_to_i64(word, number);
}

uint64_t span_hash(struct span span)
{
    uint64_t hash = FNV_OFFSET;

    for (size_t i = 0; i < span.length; i++)
        hash = (hash ^ (unsigned char)span.data[i]) * FNV_PRIME;
    return hash ^ (hash >> 32);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * GOLDEN_RATIO;
    hash = (hash ^ (hash >> 32)) * GOLDEN_RATIO;
    return hash ^ (hash >> 32);
}

uint64_t span_hash_quickly(struct span span, uint64_t number)
{
    uint64_t hash = mix(mix(0, number), span.length);
    uint64_t word = 0;

    for (; span.length >= sizeof word; span = span_after(span, sizeof word)) {
        memcpy(&word, span.data, sizeof word);
        hash = mix(hash, word);
    }
    word = 0;
    for (size_t i = 0; i < span.length; i++)
        word = word << CHAR_BIT | (unsigned char)span.data[i];
    return mix(hash, word);
}
