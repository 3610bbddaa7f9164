/* For any input, ingest's output is valid, and is the same wherever the input is split. */
#include "fuzz.h"

#include "line/ingest.h"

static bool accept_bad_line(struct ingest *ingest, struct span line, const char *problem)
{
    (void)ingest;
    (void)line;
    require(problem != NULL);
    return true;
}

static struct ingest ingest_in_pieces(struct span input, size_t cut)
{
    struct ingest ingest = {.precision = 1000, .now = 1, .on_bad = accept_bad_line};
    struct span offered = {input.data, cut};

    ingest_feed(&ingest, &offered, false);
    offered = span_between(offered.data, span_end(input));
    ingest_feed(&ingest, &offered, true);
    return ingest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct span input = {(const char *)data, size};
    struct ingest whole = ingest_in_pieces(input, 0);
    struct ingest halves = ingest_in_pieces(input, size / 2);

    require_points(buf_span(&whole.text), whole.points);
    require(span_equal(buf_span(&whole.text), buf_span(&halves.text)));
    buf_free(&whole.text);
    buf_free(&halves.text);
    return 0;
}
