/* The fields that this node's collectors write, and whether a database has them with another type.
 */
#pragma once

#include "agent/config.h"
#include "base/map.h"

struct schema {
    struct sink sink;
    struct strlist measurements; /* that the settings call for */
    struct map fields;           /* from a measurement that gave points to a struct strlist */
};

/* Fills a zeroed schema from two quick samples of the collectors that read the kernel. */
void schema_learn(struct schema *schema, const struct config *config);

/* Logs a warning for each conflict. It is silent where the endpoint allows no such query. */
void schema_warn_of_conflicts(const struct schema *schema, const struct endpoint *endpoint,
                              enum lane lane);

void schema_free(struct schema *schema);
