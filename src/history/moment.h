/*
 * All that was read of one timestamp. It is held until the next comes, so that a repeated line can
 * be dropped, and the parts of a minute put together.
 */
#pragma once

#include "archive/format/block.h"
#include "base/containers/hash_set.h"

/* A field's summary of one minute. */
struct minute_field {
    struct span name; /* as a line has it */
    enum field_type type;
    double count;
    double sum;
    double mean;
    double min;
    double max;
    char *text; /* a string's last value, with its quotes and escapes; otherwise NULL */
};

/* What the archive has of a series for a minute whose points are gone. */
struct minute_point {
    struct span key;
    int64_t time; /* the minute's start */
    struct minute_field *fields;
    size_t count;
    size_t capacity;
};

/* A zeroed one is empty. */
struct moment {
    struct buf text;
    struct moment_line *lines;
    size_t line_count;
    size_t line_capacity;
    struct hash_set seen;

    struct minute_point **minutes;
    size_t minute_count;
    size_t minute_capacity;
    struct map minutes_by_key; /* it keeps those of earlier moments, for their memory */
};

/* Each adds a copy. The shape of a minute must outlast the moment. */
void moment_add_line(struct moment *moment, const struct line *line);
void moment_add_row(struct moment *moment, struct span key, const struct archive_row *row);
void moment_add_minute(struct moment *moment, struct span key, const struct archive_row *row);

/* Marks each line that a later one repeats. The later one counts, since the last write wins. */
void moment_drop_repeats(struct moment *moment);

/* One of its lines, unless that was dropped. */
bool moment_get_line(const struct moment *moment, size_t index, int64_t time, struct line *line);

void moment_clear(struct moment *moment);
void moment_free(struct moment *moment);
