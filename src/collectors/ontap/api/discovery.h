/* Finding out what a system is, and which interface to use on it. */
#pragma once

#include "collectors/ontap/api/client.h"

/* By enum ontap_api, which is also the order of preference: KeyPerf has the fewest objects. */
extern const struct ontap_interface *const ONTAP_INTERFACES[API_AUTO];

/* A zeroed one is ready for greeting_start. */
struct greeting {
    /* The result. */
    struct ontap_system system;
    const struct ontap_interface *interface;
    struct buf passed_over; /* why each better interface was not chosen */

    /* The rest belongs to greeting.c. */
    struct filer *filer;
    bool may_choose;
    bool rest_answers;
    bool unauthorized;
    struct inquiry inquiry;
    filer_callback *on_done;
    void *owner;
};

/* Greets the system over `api`, or over the best that it permits. `on_done` is called later. */
void greeting_start(struct greeting *greeting, struct filer *filer, enum ontap_api api,
                    filer_callback *on_done, void *owner);

/* After a success: the system and the choice, in one printable line that the caller frees. */
char *greeting_describe(const struct greeting *greeting);

void greeting_free(struct greeting *greeting);
