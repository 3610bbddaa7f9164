/* Deciding whether an endpoint is dropping points at present. It does no input or output. */
#pragma once

#include "send/outcome.h"
#include "spool/batch.h"

/* The newest data of one kind whose fate is known. */
struct last_data {
    int64_t published; /* wall time */
    int64_t lost_at;   /* monotonic, or 0 if none of it was lost */
};

/* Set `started` in a zeroed one. */
struct recent_losses {
    int64_t started; /* wall time */

    struct last_data last[2]; /* of the collectors, and of the batches in sequence */
    int64_t times[2];         /* of the last two jobs that lost points, the latest first */
    char reason[LEDGER_TEXT_SIZE];
};

/* Takes the fate of the `lines` of one file, as its job ends at monotonic time `now`. */
void recent_losses_add(struct recent_losses *losses, const struct batch *file,
                       const struct outcome *outcome, struct line_range lines, int64_t now);

/* Whether the newest data of either kind lost points, or whether losses keep coming back. */
bool recent_losses_go_on(const struct recent_losses *losses, int64_t now);
