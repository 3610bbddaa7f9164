/* The bad lines of one input, described in InfluxDB's words and in bounded space. */
#pragma once

#include "line/ingest.h"

/* A zeroed one has none. */
struct bad_lines {
    size_t count;
    struct buf quoted; /* the first few */
};

/* An intake's `on_bad`, for an `owner` that is a struct bad_lines. It always goes on. */
bool bad_lines_add(struct ingest *ingest, struct span line, const char *problem);

/* Appends the description to `out`, as printable text, and frees and zeroes `bad_lines`. */
void bad_lines_describe(struct bad_lines *bad_lines, struct buf *out);
