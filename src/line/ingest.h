/*
 * Checks and normalises other programs' line protocol for the spool. It removes comments, empty
 * lines, CRs and BOMs, completes numbers such as .5, and gives each line a timestamp in
 * nanoseconds. Input may arrive in pieces of any size.
 */
#pragma once

#include "line/parse.h"

/* The scanner's state while it skips a line that is over the length limit. */
enum skip_state {
    SKIP_NOTHING,
    SKIP_TEXT,
    SKIP_AFTER_EQUALS,
    SKIP_STRING,
    SKIP_ESCAPED,
};

struct ingest {
    /* Set by the caller. */
    int64_t precision; /* nanoseconds in one unit of the input's timestamps */
    int64_t now;       /* the timestamp for lines that have none */
    /* Called for each bad line. Returns whether to continue. */
    bool (*on_bad)(struct ingest *ingest, struct span line, const char *problem);
    void *owner;
    bool detects_precision; /* also accept s, ms and us, for timestamps that lie near `now` */

    /* The output. The caller consumes it, resets both members, and frees `text` at the end. */
    struct buf text;
    size_t points;

    size_t line_number; /* of the last line parsed, from 1 */
    bool awaits_quote;  /* the input so far ends in a string that holds a line end */
    bool quote_is_stray;
    enum skip_state skip_state;
};

/*
 * Consumes the complete lines at the start of `input`. An incomplete line is left there, for the
 * caller to pass again with more data; it is never much longer than LINE_LENGTH_LIMIT. `last` marks
 * the end of the input. False if `on_bad` returned false.
 */
bool ingest_feed(struct ingest *ingest, struct span *input, bool last);

/* Makes the next ingest_feed treat the open quote as a mistake, which loses only its own line. */
void ingest_stop_waiting(struct ingest *ingest);

/*
 * Replaces ingest_feed when all input is in memory, so that the end of any string can be found.
 * Consumes lines until it has passed `size` bytes.
 */
bool ingest_chunk(struct ingest *ingest, struct span *input, size_t size);

/* The precision that "ns", "us", "ms" or "s" stands for, or 0. */
int64_t ingest_precision(struct span name);
