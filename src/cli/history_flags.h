/* The flags --since, --until and --spool of the commands that read history. */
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
#define SPOOL_FLAG                                                          \
    {                                                                       \
        "spool", "DIR", "read this spool, such as a copy from another node" \
    }

/* Reads --since and --until. An end that is not given is open, as in ALL_TIME. */
bool flag_time_range(const struct invocation *invocation, struct time_range *range,
                     struct error *error);

/* The directory of --spool, or else of the settings. NULL if the flag names nothing that exists. */
const char *flag_spool_dir(const struct invocation *invocation, struct error *error);
