#include "collect/forward/rejects.h"

#include "base/text.h"

enum {
    MOST_QUOTED = 10,
    QUOTATION_LENGTH = 256
};

bool rejects_note(struct intake *intake, struct span line, const char *problem)
{
    struct rejects *rejects = intake->owner;

    if (++rejects->count > MOST_QUOTED)
        return true;
    buf_format(&rejects->quoted, "%sunable to parse '", rejects->count > 1 ? "; " : "");
    text_add_printable(&rejects->quoted,
                       (struct span){line.data, MIN(line.length, QUOTATION_LENGTH)});
    buf_format(&rejects->quoted, "%s': %s", line.length > QUOTATION_LENGTH ? "..." : "", problem);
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
