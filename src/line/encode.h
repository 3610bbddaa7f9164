/* Writing InfluxDB line protocol. Whatever a name holds, the result is one valid line. */
#pragma once

#include "base/buf.h"

/* InfluxDB refuses a point whose measurement, tags and a field's name come to more than 65535. */
#define LINE_KEY_LIMIT ((size_t)64000)

/* The most bytes that line_put_rounded or line_put_unsigned writes. */
enum {
    LINE_NUMBER_SIZE = 32
};

struct tag {
    const char *key;
    const char *value; /* NULL or empty leaves the tag out */
};

/*
 * Appends a series key: the measurement and the tags, which this sorts. If two tags have the same
 * key, the first is kept. Names are escaped. "_" replaces whatever cannot be escaped in a way that
 * both InfluxDB and VictoriaMetrics read back: control characters, a backslash at the end or before
 * another backslash, a comma, a space or "=", a "#" that starts a measurement, and an empty name.
 * Each tag's key is that of line_tag_key.
 */
void line_add_key(struct buf *out, const char *measurement, struct tag *tags, size_t count);

/* Whether a tag or a field can have this name or value with no "_" put in. */
bool line_keeps_name(struct span name);

/* `key`, with a "_" after it if InfluxDB refuses it: "time", "_field", "_measurement" or "". */
struct span line_tag_key(struct span key);

/* Appends a measurement, escaped in the same way. */
void line_add_measurement(struct buf *out, struct span name);

/* Appends a field's name, escaped in the same way. */
void line_add_field_name(struct buf *out, struct span name);

/* Appends a tag's value, which must not be empty, escaped in the same way. */
void line_add_tag_value(struct buf *out, struct span value);

/* Appends a string field's value, in quotes. Line ends become spaces. */
void line_add_string(struct buf *out, struct span text);

/* Appends a finite number with the fewest digits that read back as the same double. */
void line_add_exact(struct buf *out, double value);

/*
 * Appends a valid float as it is written, but with a 0 beside a bare decimal point. InfluxDB 3
 * refuses numbers such as .5 and 1., which Prometheus and InfluxDB 1 accept.
 */
void line_add_decimal(struct buf *out, struct span number);

/* Appends a space, the timestamp and a line end. */
void line_add_timestamp(struct buf *out, int64_t timestamp);

/* Writes a finite number, rounded to three decimals, at `out`. Returns the end. */
char *line_put_rounded(char *out, double value);

/* Writes an integer at `out`, and returns the end. Without an "i" suffix it is a float field. */
char *line_put_unsigned(char *out, uint64_t value);

/* Like line_add_timestamp, into LINE_NUMBER_SIZE bytes. Returns the end. */
char *line_put_timestamp(char *out, int64_t timestamp);
