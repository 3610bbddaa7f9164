/* The connection to one system. It makes one query at a time, on the loop. */
#pragma once

#include "base/io/loop.h"
#include "collectors/ontap/api/request.h"
#include "http/client.h"

/* Told how a query ended: NULL, or a fault whose text is printable and holds no secret. */
typedef void ontap_client_callback(const struct ontap_fault *fault, void *owner);

struct ontap_client {
    struct http_target target; /* borrows the settings' strings, and has the query's timeout */
    int64_t default_timeout;
    char *url; /* without a last slash */
    struct http_client *client;
    struct http_call *call;
    uv_timer_t *timer;
    struct ontap_request request;
    struct api_query *query;
    size_t received;          /* of a reply that is parsed as it arrives */
    struct ontap_fault fault; /* of the current request; no text if there is none yet */
    ontap_client_callback *on_done;
    void *owner;
};

/* Sets up a zeroed client. `target` must outlive it. */
void ontap_client_open(struct ontap_client *client, const struct http_target *target);

/* Makes the requests of a query. `on_done` is called once, never before this returns. */
void ontap_client_run(struct ontap_client *client, struct api_query *query,
                      ontap_client_callback *on_done, void *owner);

/* Ends any query with no callback. Not from a callback of its own. */
void ontap_client_close(struct ontap_client *client);
