/* storpool.conf, read by StorPool's own rules. Only the keys that statspool uses are kept. */
#pragma once

#include "base/error.h"
#include "base/span.h"

enum storpool_key {
    SP_OURID,
    SP_STATDB_ADDITIONAL,
    SP_API_HTTP_HOST,
    SP_API_HTTP_PORT,
    SP_AUTH_TOKEN,
    STORPOOL_KEY_COUNT,
};

struct storpool_conf {
    char *values[STORPOOL_KEY_COUNT];  /* NULL where nothing, or an empty value, is set */
    char *origins[STORPOOL_KEY_COUNT]; /* "FILE:LINE", for messages */
};

/*
 * Reads `path` and `path`.d if they exist, then the environment. In each file the keys above the
 * first section apply, then those in the section named `host`. Free the result in any case.
 */
bool storpool_conf_read(struct storpool_conf *conf, const char *path, const char *host,
                        struct error *error);

/* Applies one file's text. */
bool storpool_conf_parse(struct storpool_conf *conf, const char *path, struct span text,
                         const char *host, struct error *error);

void storpool_conf_free(struct storpool_conf *conf);
