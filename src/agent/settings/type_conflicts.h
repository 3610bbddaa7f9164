/*
 * The fields that this node's collectors write, and whether a database has them with another type.
 */
#pragma once

#include "agent/settings/config.h"
#include "base/containers/map.h"

struct written_fields {
    struct strlist open_measurements; /* whose fields are named from outside */
    struct map fields;                /* from a measurement to a struct strlist */
};

/* Fills a zeroed one from the catalogue of the collectors that are enabled. */
void written_fields_find(struct written_fields *own, const struct config *config);

/* Logs a warning for each conflict. It is silent where the endpoint allows no such query. */
void written_fields_warn_of_conflicts(const struct written_fields *own,
                                      const struct endpoint *endpoint, enum stream stream);

void written_fields_free(struct written_fields *own);
