/* Queueing history again for one endpoint. */
#pragma once

#include "base/error.h"
#include "spool/batch.h"

/*
 * Puts the points within `range` in a queue, durably, and sets `*points` to their number. A file
 * that lies within the range is linked, so it takes no more space.
 */
bool history_resend(const char *spool_dir, const char *queue, struct time_range range,
                    uint64_t *points, struct error *error);
