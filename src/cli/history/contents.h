/* Telling what history has. */
#pragma once

#include "history/inventory.h"
#include "history/selection.h"

/* Prints a row for each measurement, or the same as JSON. */
void history_print_contents(struct inventory *inventory, bool as_json);

/* Logs what is there, after nothing matched `selection` within `range`. */
void history_explain_no_match(struct inventory *everything, const struct selection *selection,
                              struct time_range range);
