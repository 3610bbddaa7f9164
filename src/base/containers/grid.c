#include "base/containers/grid.h"

#include <stdio.h>

#include "base/text.h"

enum {
    GAP = 2
};

void grid_add(struct grid *grid, const char *text)
{
    char *printable = text_printable(text != NULL ? text : "-");

    strlist_add(&grid->cells, printable);
    free(printable);
}

void grid_add_number(struct grid *grid, int64_t number)
{
    struct short_text text;

    snprintf(text.text, sizeof text.text, "%jd", (intmax_t)number);
    strlist_add(&grid->cells, text.text);
}

struct grid grid_with_headings(const char *headings, size_t labels)
{
    struct grid grid = {.labels = labels};

    for (struct span rest = span_of(headings), word; span_next_word(&rest, &word);) {
        strlist_add_span(&grid.cells, word);
        for (char *at = grid.cells.items[grid.columns++]; (at = strchr(at, '_')) != NULL;)
            *at = ' ';
    }
    return grid;
}

static void render_part(const struct grid *grid, const size_t *widths, size_t first, size_t end,
                        struct buf *out)
{
    for (size_t row = 0; row < grid->cells.count; row += grid->columns) {
        for (size_t i = 0; i < end; i++) {
            const char *cell = grid->cells.items[row + i];
            const int padding = (int)(widths[i] - text_width(span_of(cell)));
            if (i < grid->labels)
                buf_format(out, "%s%*s", cell, padding + GAP, "");
            else if (i >= first)
                buf_format(out, "%*s%s%*s", padding, "", cell, GAP, "");
        }
        while (out->length > 0 && out->data[out->length - 1] == ' ')
            out->length--;
        buf_add_char(out, '\n');
    }
}

void grid_render(struct grid *grid, size_t width, struct buf *out)
{
    size_t *widths = xcalloc(grid->columns, sizeof *widths);
    size_t labels_width = 0;
    size_t first = grid->labels;

    for (size_t i = 0; i < grid->cells.count; i++)
        widths[i % grid->columns] =
            MAX(widths[i % grid->columns], text_width(span_of(grid->cells.items[i])));
    for (size_t i = 0; i < grid->labels; i++)
        labels_width += widths[i] + GAP;
    do {
        size_t end = first;
        for (size_t used = labels_width;
             end < grid->columns && (end == first || used + widths[end] <= width); end++)
            used += widths[end] + GAP;
        if (first > grid->labels)
            buf_add_char(out, '\n');
        render_part(grid, widths, first, end, out);
        first = end;
    } while (first < grid->columns);
    free(widths);
    strlist_free(&grid->cells);
}

void grid_print(struct grid *grid, size_t width)
{
    struct buf text = {0};

    grid_render(grid, width, &text);
    fputs(buf_text(&text), stdout);
    buf_free(&text);
}
