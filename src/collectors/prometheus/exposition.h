/*
 * A parser for Prometheus's text format (0.0.4) and for OpenMetrics text. It works in place, one
 * line at a time. In both formats the lines of a histogram or summary are ordinary samples, so
 * HELP, TYPE and UNIT lines are only comments here.
 */
#pragma once

#include "base/buf.h"

enum {
    EXPOSITION_LABEL_LIMIT = 256
};

enum exposition_format {
    EXPOSITION_TEXT,        /* timestamps are integer milliseconds */
    EXPOSITION_OPENMETRICS, /* timestamps are seconds, and may have a fraction */
};

struct exposition_label {
    struct span name;
    struct span value; /* as written, without its quotes */
};

struct exposition_sample {
    struct span name;
    struct span value; /* valid as a float in line protocol; empty for NaN and the infinities */
    bool has_timestamp;
    int64_t timestamp; /* nanoseconds */
    size_t label_count;
    struct exposition_label labels[EXPOSITION_LABEL_LIMIT]; /* sorted by name */
};

/* Orders names by their bytes, like strcmp. */
static inline int exposition_compare_names(struct span left, struct span right)
{
    const int order = memcmp(left.data, right.data, MIN(left.length, right.length));

    return order != 0 ? order : (left.length > right.length) - (left.length < right.length);
}

/* The format of a complete body. OpenMetrics is the one that ends in "# EOF". */
enum exposition_format exposition_detect(struct span body);

/* Whether a line has a CR inside it, as a whole file has if its lines end in CR alone. */
bool exposition_has_lone_cr(struct span line);

/* Whether a line is empty or a comment. One with a lone CR is not, since it may hide samples. */
bool exposition_is_comment(struct span line);

/* Parses a line that is no comment, without its line end. Returns NULL, or what is wrong with it.
 */
const char *exposition_parse(struct span line, enum exposition_format format,
                             struct exposition_sample *sample);

/* A label's value without its escapes. The result may point into `scratch`, which this changes. */
struct span exposition_unescape(struct span value, struct buf *scratch);
