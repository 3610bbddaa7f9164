/* Handing one queue's contents to another, for an endpoint that was renamed. */
#pragma once

#include "spool/spool.h"

/* Moves all batches and counts of `from` to `to`, and removes `from`. Adds to `*points`. */
bool queue_move(const struct spool *spool, const char *from, const char *to, uint64_t *points,
                struct error *error);
