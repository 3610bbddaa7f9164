/* The two retention policies, and what a database has of them. */
#pragma once

#include <jansson.h>

#include "base/clock.h"

#define SECONDS_POLICY "s1"
#define MINUTES_POLICY "m1"

/* What to tell the user of a server that cannot downsample. */
#define USE_ROLLUPS                                                                              \
    "only InfluxDB 1 has retention policies and SELECT INTO; for other servers, set rollup_url " \
    "in the agent's endpoint, and the agent sends minute rollups itself"

/* The duration of a policy that keeps its data forever. */
#define FOREVER INT64_MAX

/* A duration of 0 means that there is no such policy. */
struct policies {
    int64_t seconds;
    int64_t minutes;
    const char *default_name; /* NULL if there is none; it points into the results */
};

/* Reads the result of SHOW RETENTION POLICIES, which must be the first statement's. */
struct policies policies_read(const json_t *results);
