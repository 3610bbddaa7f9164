/* A relay's requests: the part of InfluxDB's HTTP API that writers use. */
#pragma once

#include "collectors/relay/auth.h"
#include "collectors/relay/http_server.h"
#include "collectors/relay/upload_queue.h"

struct relay_settings {
    struct server_settings server;
    struct credentials credentials;
    bool allow_anonymous;
    struct inbox_limits limits;
};

struct relay {
    const struct relay_settings *settings;
    struct server *server;
    struct inbox *inbox;
};

/* The callbacks that serve a relay's requests. */
struct service request_service(struct relay *relay);
