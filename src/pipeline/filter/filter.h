/* A [filter NAME] section: which points it selects, and what it does to them. */
#pragma once

#include "config/setting.h"
#include "line/series_selector.h"

/* Names are as people write them, without line protocol's escapes. An empty list does nothing. */
struct filter {
    char *name;

    struct series_selector selector;

    /* These act on the points that it takes, in this order. */
    bool drop;
    struct strlist keep_fields; /* patterns, like the next two */
    struct strlist drop_fields;
    struct strlist drop_tags;
    struct name_pairs rename_tags;
    struct name_pairs rename_fields;
    struct name_pairs add_tags;
    char *rename_measurement; /* may be NULL */
};

/* Filters in the order in which they apply. Whoever makes a list says who owns them. */
struct filter_list {
    struct filter **items;
    size_t count;
};

/* A filter that does nothing yet. */
struct filter *filter_new(const char *name);
struct settings filter_settings(struct filter *filter);
void filter_free(struct filter *filter);

/* Whether it may change a series' measurement or tags. */
bool filter_changes_series(const struct filter *filter);

/* Whether it may drop or rename fields. */
bool filter_changes_fields(const struct filter *filter);

/* The value that goes with `name`, or NULL. */
const char *name_pairs_get(const struct name_pairs *pairs, const char *name);

/* Appends a filter. The caller frees `items`. */
void filter_list_add(struct filter_list *list, struct filter *filter);

/* The filter of this name in any letter case, or NULL. */
struct filter *filter_list_find(const struct filter_list *list, const char *name);
