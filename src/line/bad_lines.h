/* Collects the bad lines of one input, and describes them as InfluxDB does, in bounded space. */
#pragma once

#include "line/ingest.h"

/* A zeroed struct is empty. */
struct bad_lines {
    size_t count;
    struct buf quoted; /* the first few */
};

/* Counts one, and quotes it if it is among the first. */
void bad_lines_record(struct bad_lines *bad_lines, struct span line, const char *problem);

/* An `on_bad` callback for an ingest whose `owner` is a struct bad_lines. Always returns true. */
bool bad_lines_add(struct ingest *ingest, struct span line, const char *problem);

/* Appends the description to `out`, as printable text, and frees and zeroes `bad_lines`. */
void bad_lines_describe(struct bad_lines *bad_lines, struct buf *out);

/* Frees the memory and leaves it empty. */
void bad_lines_free(struct bad_lines *bad_lines);

/* Appends the start of a line, as printable text. */
void bad_lines_add_excerpt(struct buf *out, struct span line);
