/*
 * How a collector writes points: point_begin, a call for each field that is known, point_end.
 * Nothing is allocated, and every number is a float field. Field names must need no escaping:
 * pass one from outside through line_add_field_name first.
 */
#pragma once

#include <math.h>

#include "line/encode.h"
#include "pipeline/collector.h"

enum tag_scope {
    TAGS_OF_NODE,    /* with `hostname` and `server` */
    TAGS_OF_CLUSTER, /* without them: the point describes something other than this node */
};

/*
 * Replaces `key` with a series key, to be kept for as long as its tags hold. It adds the prefix and
 * the configured tags. A key that InfluxDB would refuse is left empty, and reported.
 */
void point_key(struct collector *collector, struct buf *key, const char *measurement,
               enum tag_scope scope, const struct tag *tags, size_t count);

static inline void point_begin(struct collector *collector, const struct buf *key)
{
    collector->line_start = collector->text.length;
    collector->separator = ' ';
    buf_add_span(&collector->text, buf_span(key));
}

/* Writes a field's name and "=", and returns where a number of LINE_NUMBER_SIZE may go. */
static inline char *point_field(struct collector *collector, const char *name)
{
    const size_t length = strlen(name);
    char *at = buf_room(&collector->text, length + 2 + LINE_NUMBER_SIZE);

    *at++ = collector->separator;
    at = mempcpy(at, name, length);
    *at++ = '=';
    collector->separator = ',';
    collector->text.length = (size_t)(at - collector->text.data);
    return at;
}

/* Whether the current point has any field so far. */
static inline bool point_has_fields(const struct collector *collector)
{
    return collector->separator == ',';
}

/* A number to three decimals. One that is not finite is left out. */
static inline void point_rounded(struct collector *collector, const char *name, double value)
{
    if (!isfinite(value))
        return;
    char *at = point_field(collector, name);
    collector->text.length += (size_t)(line_put_rounded(at, value) - at);
}

/* A whole number, with all of its digits. */
static inline void point_unsigned(struct collector *collector, const char *name, uint64_t value)
{
    char *at = point_field(collector, name);

    collector->text.length += (size_t)(line_put_unsigned(at, value) - at);
}

/* A number with all the digits that a double has. One that is not finite is left out. */
void point_exact(struct collector *collector, const char *name, double value);

/* Several fields that are encoded already, such as "reads=0,writes=0". */
void point_fields(struct collector *collector, struct span fields);

/* Adds the tick's timestamp. One with no field or no key is dropped. */
void point_end(struct collector *collector);

/* The same, for a point that has a timestamp of its own. */
void point_end_at(struct collector *collector, int64_t timestamp);

/* Hands the points so far to the sink. The end of a sample does this by itself. */
void point_flush(struct collector *collector);
