/*
 * The fields that this node's collectors write, and whether a database has them with another type.
 */
#pragma once

#include "agent/settings/config.h"
#include "base/containers/map.h"

struct written_fields {
    struct strlist measurements; /* that the settings call for */
    struct map fields;           /* from a measurement that gave points to a struct strlist */
};

/* Fills a zeroed one from two quick samples of the collectors that read the kernel. */
void written_fields_sample(struct written_fields *own, const struct config *config);

/* Logs a warning for each conflict. It is silent where the endpoint allows no such query. */
void written_fields_warn_of_conflicts(const struct written_fields *own,
                                      const struct endpoint *endpoint, enum stream stream);

void written_fields_free(struct written_fields *own);
