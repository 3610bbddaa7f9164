/* Unix stream sockets at paths of any length. */
#pragma once

#include "base/error.h"

/* A connected socket whose reads and writes give up after `timeout`, or -1. */
int unix_socket_connect(const char *path, int64_t timeout, struct error *error);

/* A listening socket that does not block and that only its owner can reach, or -1. */
int unix_socket_listen(const char *path, struct error *error);
