/*
 * Other programs' line protocol, made fit for the spool: checked, without comments, blank lines,
 * CRs or a BOM, and with a nanosecond stamp on each line. Input may come in pieces of any size.
 */
#pragma once

#include "line/parse.h"

/* Where the input stands in a line that is over the limit. */
enum skipping {
    SKIP_NOTHING,
    SKIP_TEXT,
    SKIP_AFTER_EQUALS,
    SKIP_STRING,
    SKIP_ESCAPED,
};

struct ingest {
    /* Set by the caller. */
    int64_t precision; /* nanoseconds in one unit of the input's stamps */
    int64_t now;       /* the stamp for lines that have none */
    /* Told of each bad line. Returns whether to go on. */
    bool (*on_bad)(struct ingest *ingest, struct span line, const char *problem);
    void *owner;

    /* The clean lines. The caller takes them, resets both, and frees `text` at the end. */
    struct buf text;
    size_t points;

    size_t line_number; /* of the line last looked at, from 1 */
    bool awaits_quote;  /* the input so far ends in a string that holds a line end */
    bool quote_is_stray;
    enum skipping skipping;
};

/*
 * Takes whole lines from the start of `input`, and leaves an unfinished one there for the caller
 * to offer again with more behind it; this is never much over LINE_LENGTH_LIMIT. With `last`, the
 * input ends here. False if `on_bad` said to stop.
 */
bool ingest_feed(struct ingest *ingest, struct span *input, bool last);

/* Has the next feed take the quote that is open for a mistake, which costs only its own line. */
void ingest_stop_waiting(struct ingest *ingest);

/*
 * In place of ingest_feed, for input that is all in hand: takes lines until it has passed `size`
 * bytes. It sees where each string ends, however far off that is.
 */
bool ingest_chunk(struct ingest *ingest, struct span *input, size_t size);

/* The precision that "ns", "us", "ms" or "s" stands for, or 0. */
int64_t ingest_precision(struct span name);
