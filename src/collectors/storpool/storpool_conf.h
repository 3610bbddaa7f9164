/* storpool.conf, read by StorPool's own rules. Only the keys that statspool uses are kept. */
#pragma once

#include "config/shared_section.h"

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

/* The values of STORPOOL_API_SECTION. */
struct storpool_node {
    char *storpool_conf;
    bool storpool_feed;
    char *address; /* the API's HOST:PORT */
    char *token;   /* NULL if none is set */
};

extern const struct shared_section STORPOOL_API_SECTION;
extern const struct foreign_settings STORPOOL_CONF;

/* Applies one file's text: the keys above the first section, then those in that of `host`. */
bool storpool_conf_parse(struct storpool_conf *conf, const char *path, struct span text,
                         const char *host, struct error *error);

void storpool_conf_free(struct storpool_conf *conf);
