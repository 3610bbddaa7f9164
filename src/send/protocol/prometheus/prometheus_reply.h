/* The replies of Prometheus, Cortex, Mimir, Thanos and VictoriaMetrics to a remote write. */
#pragma once

#include "http/client.h"
#include "send/verdict.h"

/* Classifies a reply by its outcome, status and body alone. docs/delivery.md has the table. */
struct verdict prometheus_read_reply(const struct http_reply *reply);
