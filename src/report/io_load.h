/* The latency and the load of drives and volumes, for the two checks on latency. */
#pragma once

#include "report/episode.h"

/* With fewer requests a second, latency says more about sleep states and flushes than about health.
 */
#define MIN_ACTIVE_REQUESTS 2.0

/* The mean milliseconds of a request in an interval, or NAN if the device was not active in it. */
double io_latency(const struct node_series *device, size_t interval);

/* The same over an episode. */
double io_episode_latency(const struct node_series *device, const struct episode *episode);

/* Appends the rebuilds that ran during an episode, and the volumes and cgroups whose load rose. */
void io_add_causes(const struct node_history *history, const struct episode *episode,
                   struct buf *text);
