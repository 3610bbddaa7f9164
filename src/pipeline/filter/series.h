/* A series key taken apart, and what filters do to it. This runs once for each series. */
#pragma once

#include "pipeline/filter/filter.h"

/* A name as filters see it, and as the line has it: one that no filter touches stays as it was. */
struct series_name {
    char *plain;
    char *escaped;
};

struct series_tag {
    struct series_name key;
    struct series_name value;
    bool renamed; /* by the filter that is being applied */
};

struct series {
    struct series_name measurement;
    struct series_tag *tags;
    size_t count;
    size_t capacity;
    bool changed;
    char *repeated_tag; /* a tag that a filter would have given it twice, or NULL */
};

/* Fills a zeroed one from the key of a valid line. */
void series_parse(struct series *series, struct span key);

/* Adds a tag unless the series has one of that name. `value` may be NULL or empty, for none. */
void series_add_missing(struct series *series, const char *key, const char *value);

/* Whether `measurements` and `where` select it. */
bool series_is_selected(struct series *series, const struct filter *filter);

/* Applies a filter's changes to tags and the measurement. Of two tags of one name, its own wins. */
void series_apply(struct series *series, const struct filter *filter);

/* Appends the key, with the tags in sorted order. */
void series_add_key(struct series *series, struct buf *out);

void series_free(struct series *series);
