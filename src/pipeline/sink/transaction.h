/*
 * The sink behind `write`. Lines are staged in the spool's tmp directory as they come, and reach
 * the queues only when all of them are committed. After a disk error the sink refuses more lines.
 */
#pragma once

#include "pipeline/sink/sink.h"
#include "spool/spool.h"

struct transaction;

/* Starts a transaction. A failure shows as the sink's refusal. The arguments must outlive it. */
struct transaction *transaction_begin(const char *spool_dir, const struct routes *routes);

/* The sink to write to. It has no `commit`: call transaction_commit. */
struct sink *transaction_sink(struct transaction *transaction);

/* Publishes all lines. The error says whether any may still be delivered. */
bool transaction_commit(struct transaction *transaction, struct error *error);

/* Removes what was not committed, and frees the transaction. */
void transaction_end(struct transaction *transaction);
