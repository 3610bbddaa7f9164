/* The flags --since and --until of the commands that read history. */
#pragma once

#include "cli/command.h"
#include "spool/batch.h"

#define SINCE_FLAG                                                                        \
    {                                                                                     \
        "since", "TIME", "a duration ago (10m), a local time (14:30), or a date and time" \
    }
#define UNTIL_FLAG                  \
    {                               \
        "until", "TIME", "likewise" \
    }

/* Reads both flags. An end that is not given is open, as in ALL_TIME. */
bool flag_time_range(const struct invocation *invocation, struct time_range *range,
                     struct error *error);
