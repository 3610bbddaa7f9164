/* A relay's UDP listener: line protocol in datagrams, with no acknowledgement. */
#pragma once

#include "pipeline/collector.h"

struct udp_listener;

/* Starts to listen, or returns NULL. `collector` must outlive the listener. */
struct udp_listener *udp_listener_start(struct collector *collector, const char *address,
                                        struct error *error);

/* Forwards the datagrams that are waiting, and frees the listener. NULL is allowed. */
void udp_listener_stop(struct udp_listener *listener);
