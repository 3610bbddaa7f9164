/* Data that cannot be delivered is quarantined with the reason, and counted, until it expires. */
#pragma once

#include "spool/queue/queue.h"

/* Quarantines a waiting batch that failed its check. The caller holds its lock. */
bool quarantine_damaged(const struct spool *spool, const char *queue, const struct batch *batch,
                        const char *why, struct error *error);

/* Quarantines a new batch of refused lines. The caller counts them, and removes their source. */
bool quarantine_refused(const struct spool *spool, const char *queue, const struct batch *batch,
                        struct span stored, const char *why, struct error *error);

/* Why a batch was quarantined. The caller frees it. */
char *quarantine_reason(const struct spool *spool, const char *queue, const struct batch *batch);

/* Puts the intact quarantined batches back in the queue. Adds to the counts of points. */
bool quarantine_requeue(const struct spool *spool, const char *queue, uint64_t *requeued,
                        uint64_t *damaged, struct error *error);
