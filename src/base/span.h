/* A pointer and a length into text that someone else owns, and functions to split it in place. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *data;
    size_t length;
};

/* For a constant span of a string literal. */
#define SPAN_INITIALIZER(literal)    \
    {                                \
        literal, sizeof(literal) - 1 \
    }

/* The arguments for a "%.*s". */
#define SPAN_ARGS(span) (int)(span).length, (span).data

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline struct span span_between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(end - start)};
}

static inline const char *span_end(struct span span)
{
    return span.data + span.length;
}

/* All but the first `count` bytes, which must exist. */
static inline struct span span_after(struct span span, size_t count)
{
    return (struct span){span.data + count, span.length - count};
}

static inline bool span_equal(struct span left, struct span right)
{
    return left.length == right.length && memcmp(left.data, right.data, left.length) == 0;
}

static inline bool span_is(struct span span, const char *text)
{
    return span_equal(span, span_of(text));
}

/* Like span_is, in any letter case. */
bool span_is_nocase(struct span span, const char *word);

/* Whether `text` occurs in `span`. */
bool span_contains(struct span span, const char *text);

/* Removes `prefix`. False, with `span` unchanged, if it is not there. */
static inline bool span_strip_prefix(struct span *span, const char *prefix)
{
    const size_t length = strlen(prefix);

    if (span->length < length || memcmp(span->data, prefix, length) != 0)
        return false;
    *span = span_after(*span, length);
    return true;
}

/* The same for a suffix. */
bool span_strip_suffix(struct span *span, const char *suffix);

/* Removes a UTF-8 byte order mark, if there is one. */
void span_strip_bom(struct span *span);

/* `span` without the white space around it. */
struct span span_trim(struct span span);

/* Splits off the text before the next `separator`, or all of it. False once `rest` is empty. */
bool span_next(struct span *rest, char separator, struct span *piece);

/* Takes the next whitespace-separated word from `rest`. False if there is none. */
bool span_next_word(struct span *rest, struct span *word);

/* Takes up to `max` whitespace-separated unsigned numbers from `rest`. Returns their count. */
size_t span_next_numbers(struct span *rest, uint64_t *numbers, size_t max);

/* Takes the next word from `rest`, which must be a decimal number that fits. */
bool span_next_i64(struct span *rest, int64_t *number);

/* Takes the decimal number that `rest` starts with. False if there is none that fits. */
bool span_take_i64(struct span *rest, int64_t *number);

/* Reads `span`, which must be a decimal number that fits and nothing else. */
bool span_to_u64(struct span span, uint64_t *number);
bool span_to_i64(struct span span, int64_t *number);

/* Reads 1 to 16 hexadecimal digits and nothing else. */
bool span_to_hex(struct span digits, uint64_t *number);

/* A hash that is the same in every process and release, which the spool's file locks rely on. */
uint64_t span_hash(struct span span);

/* A hash of `span` and `number` that is several times as fast, for tables in memory only. */
uint64_t span_hash_quickly(struct span span, uint64_t number);
