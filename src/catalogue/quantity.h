/* What kind of number a field holds: its unit, how it behaves over time, and what it can be. */
#pragma once

#include <math.h>

#include "base/text.h"

enum field_kind {
    KIND_GAUGE, /* a level, or a mean over the interval */
    KIND_RATE,  /* an amount for each second of the interval */
    KIND_COUNT, /* a running total, which only a reset makes fall */
    KIND_STATE, /* one of a few numbers that stand for something */
    KIND_TEXT,
    KIND_LIMIT,
};

enum unit {
    UNIT_NONE,
    UNIT_PER_SECOND,
    UNIT_BYTES,
    UNIT_BYTES_PER_SECOND,
    UNIT_KILOBYTES_PER_SECOND,
    UNIT_BITS_PER_SECOND,
    UNIT_PERCENT,
    UNIT_MICROSECONDS,
    UNIT_MILLISECONDS,
    UNIT_SECONDS,
    UNIT_HOURS,
    UNIT_CELSIUS,
    UNIT_LIMIT,
};

/* As `describe` and `history` print them. Each ends in NULL. */
extern const char *const KIND_NAMES[KIND_LIMIT + 1];
extern const char *const UNIT_NAMES[UNIT_LIMIT + 1];

/* The unit of this name, or UNIT_LIMIT. */
enum unit unit_named(const char *name);

struct quantity {
    enum field_kind kind;
    enum unit unit;
    double min;
    double max;
};

/* An unsigned number of 64 bits that is above this was meant to be negative, or "no reading". */
#define LARGEST_AMOUNT 0x1p63

/* clang-format off */
#define AMOUNT(kind, unit) {kind, unit, 0, LARGEST_AMOUNT}
#define GAUGE(unit) AMOUNT(KIND_GAUGE, UNIT_##unit)
#define RATE(unit) AMOUNT(KIND_RATE, UNIT_##unit)
#define RUNNING_TOTAL(unit) AMOUNT(KIND_COUNT, UNIT_##unit)
#define BETWEEN(min, max, unit) {KIND_GAUGE, UNIT_##unit, min, max}
#define STATE_UP_TO(max) {KIND_STATE, UNIT_NONE, 0, max}

#define FLAG STATE_UP_TO(1)
#define SHARE BETWEEN(0, 100, PERCENT)
#define UNBOUNDED(kind, unit) {KIND_##kind, UNIT_##unit, -INFINITY, INFINITY}
#define TEXT_FIELD {KIND_TEXT}

/* A number of things that are there now. A count of 32 bits that has gone below 0 is above it. */
#define HOW_MANY BETWEEN(0, INT32_MAX, NONE)

/* For "no reading", drives give 0 K, 65,535 K, -128 and 255. */
#define TEMPERATURE BETWEEN(-60, 200, CELSIUS)
/* clang-format on */

/* Whether a value can be one of this quantity. What rounds to a limit is within it. */
static inline bool quantity_allows(const struct quantity *quantity, double value)
{
    const double rounding = 0.0005;

    return value > quantity->min - rounding && value - rounding <= quantity->max;
}

/* For a source that names its fields, but does not describe them. A list ends in a NULL pattern. */
struct quantity_rule {
    const char *patterns; /* for a field's name, separated by spaces */
    struct quantity quantity;
};

/* That of the first rule that matches, or else of the list's end. */
struct quantity quantity_by_name(const struct quantity_rule *rules, const char *name);

/* A value rounded for reading. Bytes get a binary prefix, as in "1.5Mi". */
struct short_text unit_format(enum unit unit, double value);
