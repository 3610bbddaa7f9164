/* The names of queues: an endpoint's own, and with "@rollup" for its rollups. */
#pragma once

#include "spool/spool.h"

/* The longest name of an endpoint. */
enum {
    ENDPOINT_NAME_LIMIT = 64
};

/* Whether an endpoint may have this name: letters, digits, "_", "-" and, except first, ".". */
bool queue_endpoint_is_valid(struct span endpoint);

/* The name of an endpoint's queue for a stream. The caller frees it. */
char *queue_name(const char *endpoint, enum stream stream);

/* The inverse: whether a name is one that queue_name gives, and for what. */
bool queue_name_is_valid(const char *queue);
enum stream queue_stream(const char *queue);
struct span queue_endpoint(const char *queue);
