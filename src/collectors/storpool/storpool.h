/* [storpool NAME]: StorPool's own measurements, from its API and from programs. */
#pragma once

#include "pipeline/collector.h"

/* What storpool.conf says of the API. A member is NULL if the file does not set it. */
struct storpool_api {
    char *host;
    char *port;
    char *token;
};

/* Its values are a struct storpool_api. */
extern const struct shared_section STORPOOL_API_SECTION;

extern const struct collector_type STORPOOL;
