/* The bad lines of one input, described in InfluxDB's words and in bounded space. */
#pragma once

#include "line/ingest.h"

/* A zeroed one has none. */
struct rejects {
    size_t count;
    struct buf quoted; /* the first few */
};

/* An intake's `on_bad`, for an `owner` that is a struct rejects. It always goes on. */
bool rejects_note(struct intake *intake, struct span line, const char *problem);

/* Appends the description to `out`, as printable text, and frees and zeroes `rejects`. */
void rejects_describe(struct rejects *rejects, struct buf *out);
