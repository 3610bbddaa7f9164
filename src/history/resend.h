/* Queueing history and the archive's seconds again for one endpoint. */
#pragma once

#include "spool/sweep/sweep.h"

struct resending {
    const char *spool_dir;
    const struct routes *routes;
    const struct spool_limits *limits;
    const char *queue;
    struct time_range range;
    void (*on_progress)(double share); /* may be NULL */

    uint64_t points; /* the result: how many were queued, also after a failure */
};

/*
 * Puts the points within the range in a queue, durably, except those that must not leave the node.
 * A batch that lies within the range is linked, so it takes no more space. It fails before the
 * queue would push anything else out of the spool.
 */
bool history_resend(struct resending *resending, struct error *error);
