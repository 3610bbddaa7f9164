/*
 * The fields that this node's collectors write, and whether a database has them with another type.
 */
#pragma once

#include "agent/config.h"
#include "base/map.h"

struct own_fields {
    struct sink sink;
    struct strlist measurements; /* that the settings call for */
    struct map fields;           /* from a measurement that gave points to a struct strlist */
};

/* Fills a zeroed one from two quick samples of the collectors that read the kernel. */
void own_fields_learn(struct own_fields *own, const struct config *config);

/* Logs a warning for each conflict. It is silent where the endpoint allows no such query. */
void own_fields_compare(const struct own_fields *own, const struct endpoint *endpoint,
                        enum lane lane);

void own_fields_free(struct own_fields *own);
