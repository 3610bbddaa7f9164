/* The verdict of `status --check` on a status document. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

/* The values are the exit codes of a Nagios plugin. */
enum health {
    HEALTH_OK,
    HEALTH_WARNING,
    HEALTH_CRITICAL,
    HEALTH_UNKNOWN,
};

/* Appends the reasons to `summary`, worst first and on one line. */
enum health status_check(const json_t *status, struct buf *summary);
