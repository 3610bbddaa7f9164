/* Finding out what a system is, and which interface to use on it. */
#pragma once

#include "collectors/ontap/api/client.h"

/* By enum ontap_api, which is also the order of preference: KeyPerf has the fewest objects. */
extern const struct ontap_interface *const ONTAP_INTERFACES[API_AUTO];

/* A zeroed one is ready for discovery_start. */
struct discovery {
    /* The result. */
    struct ontap_system system;
    const struct ontap_interface *interface;
    struct buf rejections; /* why each better interface was not chosen */

    /* The rest belongs to discovery.c. */
    struct ontap_client *client;
    bool may_choose;
    bool rest_answers;
    bool unauthorized;
    struct api_query query;
    ontap_client_callback *on_done;
    void *owner;
};

/* Identifies the system over `api`, or over the best that it permits. `on_done` is called later. */
void discovery_start(struct discovery *discovery, struct ontap_client *client, enum ontap_api api,
                     ontap_client_callback *on_done, void *owner);

/* After a success: the system and the choice, in one printable line that the caller frees. */
char *discovery_describe(const struct discovery *discovery);

void discovery_free(struct discovery *discovery);
