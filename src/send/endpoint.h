/* An endpoint: a database that takes line protocol, as configured. */
#pragma once

#include "config/setting.h"
#include "http/client.h"
#include "spool/spool.h"

/* Error replies quote the lines at fault, and the count of dropped points comes last. */
#define ENDPOINT_REPLY_LIMIT (4 * MIB)

struct endpoint {
    char *name;
    struct http_target target;
    char *rollup_url;            /* NULL if it takes no rollups */
    struct strlist measurements; /* patterns; empty for all */
};

/* The write interfaces, which a URL's path tells apart. VictoriaMetrics has the first two. */
enum write_api {
    WRITE_API_NONE,
    WRITE_API_V1,
    WRITE_API_V2,
    WRITE_API_V3,
};

/* An endpoint with its defaults. */
struct endpoint *endpoint_new(const char *name);
struct settings endpoint_settings(struct endpoint *endpoint);
void endpoint_free(struct endpoint *endpoint);

/* Checks the settings together. */
bool endpoint_check(const struct endpoint *endpoint, struct error *error);

/* The interface of a URL that has passed url_check. */
enum write_api endpoint_api(const char *url);

/*
 * Whether it takes a lane's data, and where: a URL for nanosecond stamps, which the caller frees.
 */
bool endpoint_takes(const struct endpoint *endpoint, enum stream stream);
char *endpoint_url(const struct endpoint *endpoint, enum stream stream);

/* A request that posts gzipped lines to a URL from endpoint_url. The caller adds `on_done`. */
struct http_request endpoint_request(const struct endpoint *endpoint, const char *url,
                                     struct span compressed);

/* Whether a measurement passes the `measurements` filter. */
bool endpoint_wants(const struct endpoint *endpoint, const char *measurement);

/* Appends those of some valid lines that pass the `measurements` filter. Returns their number. */
size_t endpoint_select(const struct endpoint *endpoint, struct span text, struct buf *out);
