/* Points of history as line protocol, and as JSON. */
#pragma once

#include "base/text.h"
#include "history/selection.h"

/* Set `selection` in a zeroed one. Its owner writes `out` when it likes, and frees it. */
struct point_printer {
    struct selection *selection;
    struct buf out;
    bool has_printed;
    int64_t time; /* of the last JSON object */
    struct short_text time_text;
};

/*
 * Each appends the wanted fields of a point, if it has any, as one line. A comma goes before each
 * JSON object but the first, so that every piece of output is whole lines.
 */
void print_point_as_line(struct point_printer *printer, const struct line *line);
void print_point_as_json(struct point_printer *printer, const struct line *line);
void print_minute_as_line(struct point_printer *printer, const struct minute_point *minute);
void print_minute_as_json(struct point_printer *printer, const struct minute_point *minute);
