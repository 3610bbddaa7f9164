/* A server's URL, credentials and TLS settings. */
#pragma once

#include "base/containers/strlist.h"

/* The oldest version of TLS to accept. */
enum tls_version {
    TLS_DEFAULT, /* as libcurl and the system's policy have it */
    TLS_1_0,
    TLS_1_1,
    TLS_1_2,
    TLS_1_3,
};

/* By enum tls_version. It ends in NULL. */
extern const char *const TLS_VERSION_NAMES[];

/* Strings are NULL where nothing is set. */
struct http_target {
    char *url;
    char *username;
    char *password;
    char *token;
    char *ca_file;
    char *cert_file;
    char *key_file;
    char *proxy;
    struct strlist headers; /* each is "NAME=VALUE", and the values are secret */
    int64_t timeout;
    enum tls_version tls_min_version;
};

/*
 * Appends the start of a server's own `text`, on one line and fit to print. Servers and proxies
 * quote requests in their errors, so the secrets of the target and of `url` become "***".
 */
void http_add_redacted(struct buf *out, const struct http_target *target, const char *url,
                       struct span text);
