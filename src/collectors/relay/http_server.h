/* An HTTP server: libmicrohttpd, with no thread of its own, on the loop. */
#pragma once

#include <microhttpd.h>

#include "base/error.h"
#include "base/status.h"

struct http_server_settings {
    char *address;
    char *cert_file; /* NULL for plain HTTP */
    char *key_file;
    int64_t max_connections;
    int64_t idle_timeout;
    int64_t request_timeout;
};

/* What is done with requests. Each callback gets `owner` first. */
struct service {
    MHD_AccessHandlerCallback on_request;
    MHD_RequestCompletedCallback on_completed;
    void *owner;
};

struct http_server;

/* Starts to listen, or returns NULL. `settings` and `status` must outlive the server. */
struct http_server *http_server_start(const struct http_server_settings *settings,
                                      const struct service *service, struct status_slot *status,
                                      struct error *error);

/* Has `on_request` called again for a suspended connection. */
void http_server_resume(struct http_server *server, struct MHD_Connection *connection);

/*
 * Sends the replies that are ready, and frees it. No connection may be suspended. NULL is allowed.
 */
void http_server_stop(struct http_server *server);
