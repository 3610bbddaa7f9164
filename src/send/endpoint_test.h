/* Trying an endpoint without writing anything. */
#pragma once

#include "send/endpoint.h"

/* Posts no lines, which meets every check but those on the data. The error says what to mend. */
bool endpoint_test(struct http_client *client, const struct endpoint *endpoint, enum stream stream,
                   struct error *error);
