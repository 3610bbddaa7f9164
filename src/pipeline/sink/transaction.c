#include "pipeline/sink/transaction.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "spool/write/publish.h"

struct transaction {
    struct sink sink;
    const struct routes *routes;
    struct spool spool;
    struct stage stage; /* begun if its `spool` is set */
    struct batch_builder builder;
    bool ok;
    struct error error; /* the first failure */
};

static void stage_batch(struct transaction *transaction)
{
    struct batch_builder *builder = &transaction->builder;

    builder->in_sequence = true;
    builder->origin = ORIGIN_FORWARDED;
    if (transaction->ok && builder->points > 0) {
        const struct batch batch = batch_builder_finish(builder, clock_wall());
        transaction->ok = stage_add(&transaction->stage, &batch, buf_span(&builder->compressed),
                                    &transaction->error);
    }
    batch_builder_free(builder);
}

static void write_lines(struct sink *sink, enum lines_kind kind, struct span text, size_t points)
{
    struct transaction *transaction = CONTAINER_OF(sink, struct transaction, sink);

    (void)kind;
    batch_builder_add(&transaction->builder, text, points);
    if (transaction->builder.text_size >= BATCH_TEXT_TARGET)
        stage_batch(transaction);
}

static const char *refusal(struct sink *sink, enum lines_kind kind)
{
    const struct transaction *transaction = CONTAINER_OF(sink, struct transaction, sink);

    (void)kind;
    return transaction->ok ? NULL : transaction->error.text;
}

struct transaction *transaction_begin(const char *spool_dir, const struct routes *routes)
{
    struct transaction *transaction = xcalloc(1, sizeof *transaction);

    transaction->sink = (struct sink){.write_lines = write_lines, .refusal = refusal};
    transaction->routes = routes;
    transaction->ok =
        spool_open(&transaction->spool, spool_dir, SPOOL_CREATE, &transaction->error) &&
        stage_begin(&transaction->stage, &transaction->spool, &transaction->error);
    return transaction;
}

struct sink *transaction_sink(struct transaction *transaction)
{
    return &transaction->sink;
}

bool transaction_commit(struct transaction *transaction, struct error *error)
{
    struct queue_fault fault = {0};

    stage_batch(transaction);
    if (transaction->ok &&
        stage_commit(&transaction->stage, transaction->routes, &fault, &transaction->error)) {
        if (fault.points > 0)
            log_warning("%" PRIu64
                        " points are lost for one endpoint, and queued for the others: %s",
                        fault.points, fault.error.text);
        return true;
    }
    return fail(error, "%s; %s", transaction->error.text,
                transaction->stage.committed ? "the data may still be delivered"
                                             : "nothing was spooled");
}

void transaction_end(struct transaction *transaction)
{
    if (transaction->stage.spool != NULL)
        stage_end(&transaction->stage);
    spool_close(&transaction->spool);
    batch_builder_free(&transaction->builder);
    free(transaction);
}
