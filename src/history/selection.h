/* Which series and fields of history are wanted. */
#pragma once

#include "base/containers/map.h"
#include "base/containers/strlist.h"
#include "base/error.h"
#include "line/parse.h"

/* A zeroed one selects everything. */
struct selection {
    const char *measurement; /* or NULL for all */
    struct strlist fields;   /* patterns; empty for all */
    struct strlist tags;     /* each must match the pattern at the same index of `values` */
    struct strlist values;

    const char *literal;     /* text that every wanted key contains, or NULL */
    struct map series_cache; /* the answers so far */
    struct map field_cache;
};

/* Adds a condition of the form TAG=PATTERN. A missing tag has the empty value. */
bool selection_add_where(struct selection *selection, const char *condition, struct error *error);

/* Whether the series with this key is wanted. */
bool selection_has_series(struct selection *selection, struct span key);

/* Whether the field with this name, as it is written in a line, is wanted. */
bool selection_has_field(struct selection *selection, struct span name);

void selection_free(struct selection *selection);

/* A name without its escapes. The caller frees it. */
char *name_unescaped(struct span name);

/* The value of a tag in a series key without its escapes, or "". The caller frees it. */
char *key_tag_value(struct span key, const char *tag);

/* A string field's value without its quotes and escapes. The caller frees it. */
char *field_string(const struct field *field);
