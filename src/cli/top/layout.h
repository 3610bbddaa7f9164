/* A result as a table of rates that fits a screen. */
#pragma once

#include "probe/result/result.h"

/* A row's value as top shows it: a total is per second, so that it suits any interval. */
double table_shown_value(const struct result *result, const struct row *row,
                         const struct value *value);

/*
 * Appends a heading, and at most `max` rows from `first` on, as printable lines. To fit `width`,
 * long names are shortened, and then values left out, though never the one that it is sorted by.
 */
void table_lay_out(struct strlist *lines, const struct result *result, size_t first, size_t max,
                   size_t width);
