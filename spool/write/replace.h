/*
 * Putting one batch in the place of others, as a join or the remainder of a partly sent job does.
 *
 * The new batch must be durable before the old ones go, so for a moment a queue has both. A record
 * in tmp/ names the old ones. If the writer dies in that moment, whoever next reads the queue
 * removes them, and no line is sent or counted twice.
 */
#pragma once

#include "spool/queue/queue.h"

struct replacement {
    const struct strlist *queues;
    const struct batch_list *old; /* waiting in each queue, and locked there by the caller */
    struct batch batch;
    struct span stored;
    bool in_history; /* history's copies of the old batches are replaced too */
    bool
        committed; /* a result: the queues have `batch`, and will lose `old` even after a failure */
};

/* Does the replacement in all of its queues, or in none. */
bool replace_batches(const struct spool *spool, struct replacement *replacement,
                     struct error *error);

/*
 * Finishes the replacements of dead writers: in one queue, or with NULL in all. A sender calls it
 * between locking its files and reading them.
 */
bool replace_recover(const struct spool *spool, const char *queue, struct error *error);
