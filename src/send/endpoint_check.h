/* Testing an endpoint without writing anything. */
#pragma once

#include "http/client.h"
#include "send/endpoint.h"

/* Posts no lines, which passes every check but those on the data. The error says what to fix. */
bool endpoint_check(struct http_client *client, const struct endpoint *endpoint, enum stream stream,
                    struct error *error);
