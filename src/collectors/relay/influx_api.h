/* A relay's requests: the part of InfluxDB's HTTP API that writers use, and /metrics. */
#pragma once

#include "collectors/relay/auth.h"
#include "collectors/relay/http_server.h"
#include "collectors/relay/metrics.h"
#include "collectors/relay/queries.h"
#include "collectors/relay/udp.h"
#include "collectors/relay/upload_queue.h"

/* Writes to this retention policy are minute rollups. */
#define ROLLUP_POLICY "m1"

struct relay_settings {
    struct http_server_settings server;
    struct credentials credentials;
    bool allow_anonymous;
    char *udp_address;
    struct strlist databases;
    struct upload_queue_limits limits;
};

struct relay {
    const struct relay_settings *settings;
    struct collector *collector;
    struct http_server *server; /* NULL with an empty `address` */
    struct udp_listener *udp;   /* NULL with no `udp_address` */
    struct upload_queue *upload_queue;
    struct known_names names;
    struct metrics_page metrics;
    bool stopping;
};

/* The callbacks that serve a relay's requests. */
struct http_handlers influx_api_handlers(struct relay *relay);
