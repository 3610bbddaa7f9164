/* Telling what history has. */
#pragma once

#include "history/inventory.h"
#include "history/selection.h"

/* Prints a row for each measurement, or the same as JSON. */
void history_print_contents(struct inventory *inventory, bool as_json);

/* Logs what is there, after nothing matched `selection` within `range`. */
void history_explain_no_match(struct inventory *everything, const struct selection *selection,
                              struct time_range range);

/* Says on standard error that these times are shown as minutes, if there are any. */
void history_note_minutes(struct time_range minutes);

/* Says there how far back the archive reaches, if that is before `shown_since`. */
bool history_note_reach(const char *spool_dir, int64_t shown_since, struct error *error);
