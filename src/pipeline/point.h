/*
 * How a collector writes points: point_begin, a call for each field that is known, point_end.
 * Nothing is allocated, and every number is a float field.
 *
 * Measurements, tags and fields are named as the collector has declared them. Any other name ends
 * the process, unless the declaration says that names come from outside. Such a field's name must
 * have been through line_add_field_name.
 *
 * A number that is NAN is not known, and is left out. So is one outside its field's range, with a
 * note in `status`.
 */
#pragma once

#include "line/encode.h"
#include "pipeline/collector.h"

/* The second and later points of one sample that have one key get this tag, from 2 up. */
#define DUPLICATE_TAG "duplicate"

/*
 * Replaces `key` with a series key, to be kept for as long as its tags hold. It adds the prefix and
 * the node's tags. A key that InfluxDB would refuse is left empty, and reported.
 */
void point_key(struct collector *collector, struct series_key *key, const char *measurement,
               const struct tag *tags, size_t count);

void point_begin(struct collector *collector, const struct series_key *key);

/* Both in one, for a series whose key is not kept. */
void point_begin_tagged(struct collector *collector, const char *measurement,
                        const struct tag *tags, size_t count);

/* A number to three decimals. */
void point_rounded(struct collector *collector, const char *name, double value);

/* A whole number, with all of its digits. */
void point_unsigned(struct collector *collector, const char *name, uint64_t value);

/* A number with all the digits that a double has. */
void point_exact(struct collector *collector, const char *name, double value);

/* A string field. */
void point_text(struct collector *collector, const char *name, struct span text);

/* Fields that are encoded already, such as "reads=0,writes=0". They are not checked. */
void point_fields(struct collector *collector, struct span fields);

/*
 * For a number in a form of the caller's own. `field` is the declaration of `name`, or NULL if that
 * is from outside. Returns NULL if `value` is left out. Otherwise it writes the name, and returns
 * where LINE_NUMBER_SIZE bytes may go, whose end is then passed to point_number_end.
 */
char *point_number_begin(struct collector *collector, const struct field_info *field,
                         const char *name, double value);

static inline void point_number_end(struct collector *collector, const char *end)
{
    collector->writer.text.length = (size_t)(end - collector->writer.text.data);
}

/* Whether the current point has any field so far. */
static inline bool point_has_fields(const struct collector *collector)
{
    return collector->writer.separator == ',';
}

/* Adds the tick's timestamp. One with no field or no key is dropped. */
void point_end(struct collector *collector);

/* The same for a point with a timestamp of its own, whose key the caller has made unique. */
void point_end_at(struct collector *collector, int64_t timestamp);

/* Hands the points so far to the sink. The end of a sample does this by itself. */
void point_flush(struct collector *collector);

/* For the code that runs collectors. */
void point_start_sample(struct collector *collector);
void point_writer_free(struct point_writer *writer);
