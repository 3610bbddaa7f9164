/* Which series and fields of history are wanted. */
#pragma once

#include "history/drive_names.h"
#include "line/series_selector.h"

/* A zeroed one selects everything. */
struct selection {
    struct series_selector series;
    struct strlist fields; /* patterns; empty for all */

    /* With a condition on the serial number: the drives, and all the other conditions. */
    struct drive_names drives;
    struct series_selector by_name;

    const char *literal;     /* text that every wanted key contains, or NULL */
    struct map series_cache; /* the answers so far */
    struct map field_cache;
};

/* Prepares for reading a range, once `series` is complete. */
bool selection_prepare(struct selection *selection, const char *spool_dir,
                       struct history_range range, struct error *error);

/* Whether the series with this key is wanted. */
bool selection_has_series(struct selection *selection, struct span key);

/* Whether a wanted series is wanted at this time, which for a drive's name it may not be. */
bool selection_has_time(const struct selection *selection, struct span key, int64_t time);

/* Whether the field with this name, as it is written in a line, is wanted. */
bool selection_has_field(struct selection *selection, struct span name);

void selection_free(struct selection *selection);
