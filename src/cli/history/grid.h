/* A table of text whose columns are aligned when it is printed. */
#pragma once

#include "base/containers/strlist.h"

/* Set the first two members, and zero the rest. */
struct grid {
    size_t columns;
    size_t labels; /* the first columns, which are aligned left; the others are aligned right */
    struct strlist cells; /* row by row */
};

/* Appends a cell, made printable. */
void grid_add(struct grid *grid, const char *text);

/* Prints the grid and frees it. Columns past `width` go into further tables, with the labels. */
void grid_print(struct grid *grid, size_t width);
