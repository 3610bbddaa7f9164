/* Driving the collectors that read the root alone, at moments that the caller chooses. */
#pragma once

#include "agent/config.h"

struct offline {
    struct root root; /* the caller sets it, and may change it between samples */
    struct offline_collector *collectors;
    size_t count;
};

/* Opens those of them that are enabled, writing to `sink`. Close it in any case. */
bool offline_open(struct offline *offline, const struct config *config, struct sink *sink,
                  struct error *error);

/* Samples each. One whose source is missing is passed over. */
bool offline_sample(struct offline *offline, struct tick tick, struct error *error);

void offline_close(struct offline *offline);
