/* Whatever comes in, what the intake lets through is valid, however the input is cut. */
#include "fuzz.h"

#include "line/ingest.h"

static bool go_on(struct ingest *ingest, struct span line, const char *problem)
{
    (void)ingest;
    (void)line;
    require(problem != NULL);
    return true;
}

static struct ingest take_in(struct span input, size_t cut)
{
    struct ingest ingest = {.precision = 1000, .now = 1, .on_bad = go_on};
    struct span offered = {input.data, cut};

    ingest_feed(&ingest, &offered, false);
    offered = span_between(offered.data, span_end(input));
    ingest_feed(&ingest, &offered, true);
    return ingest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct span input = {(const char *)data, size};
    struct ingest whole = take_in(input, 0);
    struct ingest halves = take_in(input, size / 2);

    require_points(buf_span(&whole.text), whole.points);
    require(span_equal(buf_span(&whole.text), buf_span(&halves.text)));
    buf_free(&whole.text);
    buf_free(&halves.text);
    return 0;
}
