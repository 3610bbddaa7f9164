/* A table of text whose columns are aligned when it is printed. */
#pragma once

#include "base/containers/strlist.h"

/* Set the first two members, and zero the rest. */
struct grid {
    size_t columns;
    size_t labels; /* the first columns, which are aligned left; the others are aligned right */
    struct strlist cells; /* row by row */
};

/* Appends a cell, made printable. NULL gives "-". */
void grid_add(struct grid *grid, const char *text);
void grid_add_number(struct grid *grid, int64_t number);

/* A grid whose first row has the words of `headings`, in which "_" stands for a space. */
struct grid grid_with_headings(const char *headings, size_t labels);

/* Appends a line for each row, and frees the grid. Columns past `width` go into further tables. */
void grid_render(struct grid *grid, size_t width, struct buf *out);

/* The same, to standard output. */
void grid_print(struct grid *grid, size_t width);
