/* Sampling the collectors that read only the kernel's files, whenever the caller chooses. */
#pragma once

#include "pipeline/collector.h"

struct collector_set {
    struct root root; /* the caller sets it, and may change it between samples */
    struct set_member *collectors;
    size_t count;
};

/* Opens those of them that are enabled, writing to `sink`. Close it in any case. */
bool collector_set_open(struct collector_set *set, const struct collector_specs *specs,
                        struct sink *sink, struct error *error);

/* Samples each. One whose source is missing is skipped. */
bool collector_set_sample(struct collector_set *set, struct tick tick, struct error *error);

void collector_set_close(struct collector_set *set);
