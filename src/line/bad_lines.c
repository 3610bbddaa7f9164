#include "line/bad_lines.h"

#include "base/text.h"

enum {
    MOST_QUOTED = 10,
    QUOTATION_LENGTH = 256
};

/* A line that is not text grows when it is spelled out, and would crowd out the cause. */
static void add_quotation(struct buf *out, struct span line)
{
    const size_t start = out->length;
    size_t length = MIN(line.length, QUOTATION_LENGTH);

    for (;; length /= 2) {
        out->length = start;
        text_add_printable(out, (struct span){line.data, length});
        if (out->length - start <= QUOTATION_LENGTH)
            break;
    }
    buf_add_text(out, length < line.length ? "..." : "");
}

bool rejects_note(struct intake *intake, struct span line, const char *problem)
{
    struct rejects *rejects = intake->owner;

    if (++rejects->count > MOST_QUOTED)
        return true;
    buf_format(&rejects->quoted, "%sunable to parse '", rejects->count > 1 ? "; " : "");
    add_quotation(&rejects->quoted, line);
    buf_format(&rejects->quoted, "': %s", problem);
    return true;
}

void rejects_describe(struct rejects *rejects, struct buf *out)
{
    buf_add_span(out, buf_span(&rejects->quoted));
    if (rejects->count > MOST_QUOTED)
        buf_format(out, "; and %zu more lines", rejects->count - MOST_QUOTED);
    buf_free(&rejects->quoted);
    rejects->count = 0;
}
