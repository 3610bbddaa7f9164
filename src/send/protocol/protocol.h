/*
 * A wire protocol is three operations: encode some lines as a body, describe the request to HTTP,
 * and classify the reply. It does no input or output, and knows nothing of queues or retries.
 */
#pragma once

#include "http/client.h"
#include "send/endpoint.h"
#include "send/protocol/reply.h"

/* Error replies quote the lines at fault, and the count of dropped points comes last. */
#define PROTOCOL_REPLY_LIMIT (4 * MIB)

/* Some spooled lines, in one form or both. A form that is not at hand has a NULL `data`. */
struct payload {
    struct span text;
    struct span gzip; /* one member */
    uint64_t points;
};

enum server_kind {
    SERVER_UNKNOWN, /* nothing has answered since the start, or since the last failure */
    SERVER_INFLUXDB,
    SERVER_VICTORIAMETRICS,
};

/* One queue's URL, and what its server has shown of itself. */
struct protocol_session {
    const struct endpoint *endpoint;
    char *url;
    enum server_kind server;
    bool lacks_unsigned;
};

/* A request's body. A zeroed one is empty. */
struct request_body {
    struct span bytes; /* in the payload, or in `storage` */
    struct buf storage;
    bool keeps_unsigned;     /* unsigned integers were left as they are */
    bool only_asks;          /* it has no lines, and is sent to find out what the server is */
    uint64_t omitted_fields; /* that the protocol cannot carry */
    uint64_t omitted_points; /* that have only such fields */
};

struct protocol {
    size_t max_size; /* of the lines in one request */

    /* Whether `encode` needs the payload's text now. If not, gzip that is at hand goes as it is. */
    bool (*needs_text)(const struct protocol_session *session);

    /* Fills an empty body. It may point into `payload`. */
    void (*encode)(const struct protocol_session *session, const struct payload *payload,
                   struct request_body *body);

    /* A request for that body, with nothing missing but `on_done` and `owner`. */
    struct http_request (*describe)(const struct protocol_session *session,
                                    const struct request_body *body);

    /* What the reply to that request means. It may also learn something for the session. */
    struct verdict (*classify)(struct protocol_session *session, const struct request_body *body,
                               const struct http_reply *reply);
};

/* InfluxDB's line protocol, for InfluxDB 1, 2 and 3 and for VictoriaMetrics. */
extern const struct protocol INFLUX_PROTOCOL;

/* Prometheus's remote write 1.0. */
extern const struct protocol PROMETHEUS_PROTOCOL;

/* The protocol that an endpoint is set to. */
static inline const struct protocol *protocol_of(const struct endpoint *endpoint)
{
    return endpoint->protocol == PROTOCOL_PROMETHEUS ? &PROMETHEUS_PROTOCOL : &INFLUX_PROTOCOL;
}
