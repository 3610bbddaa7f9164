/* The flags for an InfluxDB server's URL, credentials and TLS settings. */
#pragma once

#include "cli/command.h"

// clang-format off
#define SERVER_FLAGS \
    {"url", "URL", "the server's base URL, such as http://127.0.0.1:8086"}, \
    {"url-file", "FILE", "the same, from a file"}, \
    {"endpoint", "NAME", "start from the settings of [endpoint NAME]"}, \
    {"username", "NAME", "for basic authentication"}, \
    {"password-file", "FILE", "holds that user's password"}, \
    {"token-file", "FILE", "holds a token"}, \
    {"ca-file", "FILE", "the CA certificates to trust"}, \
    {"cert-file", "FILE", "a client certificate"}, \
    {"key-file", "FILE", "its key"}, \
    {"proxy", "URL", "a proxy"}, \
    {"proxy-file", "FILE", "the same, from a file"}, \
    {"timeout", "DURATION", "for one request (5m)"}
// clang-format on

/* The server that those flags describe, or NULL. The invocation owns it. */
const struct http_target *server_from_flags(struct invocation *invocation, struct error *error);

/* Checks the names given with --db. */
bool server_check_databases(const struct invocation *invocation, struct error *error);
