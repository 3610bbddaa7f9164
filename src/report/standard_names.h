/*
 * Gives lines of history the names that the collectors wrote. The filters of [agent] apply before
 * the spool, and may rename measurements, tags and fields. This applies their inverse.
 */
#pragma once

#include "line/parse.h"
#include "pipeline/collector.h"
#include "pipeline/filter/line_filter.h"

struct standard_names {
    struct filter_list inverse; /* owns them */
    struct strlist renamed;     /* checked measurements that diagnosis_measurement would miss */
    struct line_filter *filter; /* NULL if nothing is renamed */
    struct status_slot *status;
    struct buf text;
    struct buf probe;
    struct buf last_name; /* that standard_names_include was asked about */
    bool includes_last;
};

/* `names` must not be moved afterwards. */
void standard_names_init(struct standard_names *names, const struct filter_list *filters,
                         const struct collector_specs *collectors);

/* Whether a series may be of a measurement that the checks read. */
bool standard_names_include(struct standard_names *names, struct span key);

/* The line with its standard names. It is valid until the next call, and while `line` is. */
struct line standard_names_restore(struct standard_names *names, const struct line *line);

/* The same for a series key. */
struct span standard_names_restore_key(struct standard_names *names, struct span key);

void standard_names_free(struct standard_names *names);
