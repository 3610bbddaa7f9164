#include "cli/top/fit.h"

#include <wchar.h>

#include "base/text.h"

/* The longest start of `text` that takes at most `most` columns, and how many it takes. */
static struct span head_of(struct span text, size_t most, size_t *width)
{
    struct span rest = text;

    *width = 0;
    while (rest.length > 0) {
        wchar_t character = 0;
        const size_t size = mbrtowc(&character, rest.data, rest.length, &(mbstate_t){0});
        const bool whole = size > 0 && size <= rest.length;
        const size_t columns = whole ? (size_t)abs(wcwidth(character)) : 1;
        if (*width + columns > most)
            break;
        *width += columns;
        rest = span_after(rest, whole ? size : 1);
    }
    return span_between(text.data, rest.data);
}

size_t fit_width(struct span text)
{
    size_t width = 0;

    head_of(text, SIZE_MAX, &width);
    return width;
}

void fit_cell(struct buf *out, struct span text, size_t width)
{
    const size_t mark = width > 0 && fit_width(text) > width ? 1 : 0;
    size_t taken = 0;

    buf_add_span(out, head_of(text, width - mark, &taken));
    buf_format(out, "%-*s", (int)(width - taken), mark > 0 ? "~" : "");
}

void fit_wrap(struct strlist *lines, const char *text, size_t width)
{
    char *printable = text_printable(text);
    struct span rest = span_of(printable);
    size_t taken = 0;

    for (struct span line; (line = head_of(rest, width, &taken)).length > 0;) {
        const char *blank = memrchr(line.data, ' ', line.length);
        if (line.length < rest.length && rest.data[line.length] != ' ' && blank != NULL)
            line = span_between(line.data, blank + 1);
        strlist_add_span(lines, line);
        rest = span_after(rest, line.length);
        span_strip_prefix(&rest, " ");
    }
    free(printable);
}
