/* A relay's requests: the part of InfluxDB's HTTP API that writers use. */
#pragma once

#include "collectors/relay/auth.h"
#include "collectors/relay/http_server.h"
#include "collectors/relay/upload_queue.h"

struct relay_settings {
    struct http_server_settings server;
    struct credentials credentials;
    bool allow_anonymous;
    struct upload_queue_limits limits;
};

struct relay {
    const struct relay_settings *settings;
    struct http_server *server;
    struct upload_queue *upload_queue;
};

/* The callbacks that serve a relay's requests. */
struct http_handlers influx_api_handlers(struct relay *relay);
