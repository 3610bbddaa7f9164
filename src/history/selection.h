/* Which series and fields of history are wanted. */
#pragma once

#include "base/containers/map.h"
#include "line/parse.h"
#include "line/series_selector.h"

/* A zeroed one selects everything. */
struct selection {
    struct series_selector series;
    struct strlist fields; /* patterns; empty for all */

    const char *literal;     /* text that every wanted key contains, or NULL */
    struct map series_cache; /* the answers so far */
    struct map field_cache;
};

/* Prepares for faster answers, once `series` is complete. */
void selection_prepare(struct selection *selection);

/* Whether the series with this key is wanted. */
bool selection_has_series(struct selection *selection, struct span key);

/* Whether the field with this name, as it is written in a line, is wanted. */
bool selection_has_field(struct selection *selection, struct span name);

void selection_free(struct selection *selection);

/* A string field's value without its quotes and escapes. The caller frees it. */
char *field_string(const struct field *field);
