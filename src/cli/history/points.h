/* Printing history's points one by one, for programs. Each returns false if no field is wanted. */
#pragma once

#include "history/selection.h"

/* Appends a line of line protocol with the wanted fields. */
bool history_add_line(struct buf *out, const struct line *line, struct selection *selection);

/* Appends one JSON object, with no line end. */
bool history_add_json(struct buf *out, const struct line *line, struct selection *selection);
