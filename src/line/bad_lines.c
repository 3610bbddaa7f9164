#include "line/bad_lines.h"

#include "base/text.h"

enum {
    MAX_QUOTED = 10,
    EXCERPT_LENGTH = 256
};

/* Escaping makes a binary line longer, so the excerpt is shortened until the cause still fits. */
void bad_lines_add_excerpt(struct buf *out, struct span line)
{
    const size_t start = out->length;
    size_t length = MIN(line.length, EXCERPT_LENGTH);

    for (;; length /= 2) {
        out->length = start;
        text_add_printable(out, (struct span){line.data, length});
        if (out->length - start <= EXCERPT_LENGTH)
            break;
    }
    buf_add_text(out, length < line.length ? "..." : "");
}

void bad_lines_record(struct bad_lines *bad_lines, struct span line, const char *problem)
{
    if (++bad_lines->count > MAX_QUOTED)
        return;
    buf_format(&bad_lines->quoted, "%sunable to parse '", bad_lines->count > 1 ? "; " : "");
    bad_lines_add_excerpt(&bad_lines->quoted, line);
    buf_format(&bad_lines->quoted, "': %s", problem);
}

bool bad_lines_add(struct ingest *ingest, struct span line, const char *problem)
{
    bad_lines_record(ingest->owner, line, problem);
    return true;
}

void bad_lines_describe(struct bad_lines *bad_lines, struct buf *out)
{
    buf_add_span(out, buf_span(&bad_lines->quoted));
    if (bad_lines->count > MAX_QUOTED)
        buf_format(out, "; and %zu more lines", bad_lines->count - MAX_QUOTED);
    bad_lines_free(bad_lines);
}

void bad_lines_free(struct bad_lines *bad_lines)
{
    buf_free(&bad_lines->quoted);
    bad_lines->count = 0;
}
