#include "cli/history/grid.h"

#include <stdio.h>

#include "base/text.h"

enum {
    GAP = 2
};

void grid_add(struct grid *grid, const char *text)
{
    char *printable = text_printable(text);

    strlist_add(&grid->cells, printable);
    free(printable);
}

static void print_part(const struct grid *grid, const size_t *widths, size_t first, size_t end)
{
    struct buf line = {0};

    for (size_t row = 0; row < grid->cells.count; row += grid->columns) {
        line.length = 0;
        for (size_t i = 0; i < end; i++) {
            const char *cell = grid->cells.items[row + i];
            const int padding = (int)(widths[i] - text_width(span_of(cell)));
            if (i < grid->labels)
                buf_format(&line, "%s%*s", cell, padding + GAP, "");
            else if (i >= first)
                buf_format(&line, "%*s%s%*s", padding, "", cell, GAP, "");
        }
        while (line.length > 0 && line.data[line.length - 1] == ' ')
            line.length--;
        puts(buf_text(&line));
    }
    buf_free(&line);
}

void grid_print(struct grid *grid, size_t width)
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
            putchar('\n');
        print_part(grid, widths, first, end);
        first = end;
    } while (first < grid->columns);
    free(widths);
    strlist_free(&grid->cells);
}
