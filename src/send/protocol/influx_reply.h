/* The replies of InfluxDB and VictoriaMetrics to a write. docs/delivery.md has the table. */
#pragma once

#include "http/client.h"
#include "send/verdict.h"

/* Classifies a reply by its outcome, status and body alone. */
struct verdict influx_read_reply(const struct http_reply *reply);

/* Whether the server could not parse a number. Of spooled numbers, that can only be an unsigned
 * one. */
bool influx_reply_refuses_number(const struct http_reply *reply);
