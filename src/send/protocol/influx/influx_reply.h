/* The replies of InfluxDB and VictoriaMetrics to a write. docs/delivery.md has the table. */
#pragma once

#include "http/client.h"
#include "send/verdict.h"

/* Classifies the reply to a request of `points` lines, by its outcome, status and body alone. */
struct verdict influx_read_reply(const struct http_reply *reply, uint64_t points);

/* Whether the server could not parse a number. Of spooled numbers, that can only be an unsigned
 * one. */
bool influx_reply_refuses_number(const struct http_reply *reply);
