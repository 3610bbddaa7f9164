/* A server, and how to reach and convince it. */
#pragma once

#include "base/buf.h"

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
    int64_t timeout; /* for a whole request */
};

/*
 * Appends the start of a server's own `text`, on one line and fit to print. Servers and proxies
 * quote requests in their errors, so the secrets of the target and of `url` become "***".
 */
void http_add_quotation(struct buf *out, const struct http_target *target, const char *url,
                        struct span text);
