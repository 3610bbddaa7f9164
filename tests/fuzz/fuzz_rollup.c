/* Any valid lines roll up into valid lines, and what is saved of them can be restored. */
#include "line/ingest.h"
#include "pipeline/sink/rollup.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_lines(struct sink *sink, enum lines_kind kind, struct span text, size_t points)
{
    struct line line;
    const char *problem = NULL;

    (void)sink;
    for (; kind == LINES_ROLLUP && points > 0; points--)
        if (text.length == 0 || line_parse(&text, &line, &problem) != LINE_POINT)
            abort();
}

static bool go_on(struct ingest *ingest, struct span line, const char *problem)
{
    (void)ingest;
    (void)line;
    (void)problem;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = {(const char *)data, size};
    struct ingest ingest = {.precision = SECOND, .now = MINUTE, .on_bad = go_on};
    struct sink checker = {.write_lines = check_lines};
    struct rollup *first = rollup_new(&checker);
    struct rollup *second = rollup_new(&checker);
    struct buf saved = {0};

    ingest_feed(&ingest, &input, true);
    rollup_sink(first)->write_lines(rollup_sink(first), LINES_COLLECTED, buf_span(&ingest.text),
                                    ingest.points);
    rollup_save(first, &saved);
    if (!rollup_restore(second, buf_span(&saved)))
        abort();
    rollup_drain(second);
    rollup_free(first);
    rollup_free(second);
    buf_free(&saved);
    buf_free(&ingest.text);
    return 0;
}
