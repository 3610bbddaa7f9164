#include "spool/write/quarantine.h"

#include "base/text.h"
#include "spool/write/publish.h"
#include "spool/write/reserve.h"

#define REASON_LIMIT (64 * KIB)

/* The batch is linked first, so that a crash leaves no reason file that would never expire. */
static bool record_reason(const struct spool *spool, const char *queue, const struct batch *batch,
                          const char *why, struct error *error)
{
    char *text = xformat("%s\n", why);
    const bool ok =
        reserve_write(spool, queue_reason_path(queue, batch).text, span_of(text), error) &&
        fs_sync(spool, queue_subdir_path(queue, SUBDIR_QUARANTINE).text, error);

    free(text);
    return ok;
}

bool quarantine_damaged(const struct spool *spool, const char *queue, const struct batch *batch,
                        const char *why, struct error *error)
{
    const struct spool_path location = queue_batch_path(queue, SUBDIR_READY, batch);

    return queue_link(spool, location.text, queue, SUBDIR_QUARANTINE, batch, error) &&
           record_reason(spool, queue, batch, why, error) &&
           ledger_count_loss(spool, queue, LOSS_DAMAGED, batch->points, why, error) &&
           fs_remove(spool, location.text, error);
}

bool quarantine_refused(const struct spool *spool, const char *queue, const struct batch *batch,
                        struct span stored, const char *why, struct error *error)
{
    struct strlist queues = {0};

    strlist_add(&queues, queue);
    const bool ok = publish_rewrite(spool, &queues, SUBDIR_QUARANTINE, batch, stored, error) &&
                    record_reason(spool, queue, batch, why, error);
    strlist_free(&queues);
    return ok;
}

char *quarantine_reason(const struct spool *spool, const char *queue, const struct batch *batch)
{
    struct buf stored = {0};
    struct buf reason = {0};
    struct error error;

    if (fs_read(spool, queue_reason_path(queue, batch).text, REASON_LIMIT, &stored, &error))
        text_add_printable(&reason, span_trim(buf_span(&stored)));
    else
        text_add_printable(&reason, span_of(error.text));
    buf_free(&stored);
    return buf_release(&reason);
}

bool quarantine_requeue(const struct spool *spool, const char *queue, uint64_t *requeued,
                        uint64_t *damaged, struct error *error)
{
    struct batch_list batches = {0};
    struct buf stored = {0};
    bool ok = queue_list(spool, queue, SUBDIR_QUARANTINE, &batches, error);

    for (size_t i = 0; ok && i < batches.count; i++) {
        const struct batch *batch = &batches.items[i];
        const struct spool_path location = queue_batch_path(queue, SUBDIR_QUARANTINE, batch);
        stored.length = 0;
        const enum fetch_result result = queue_fetch(spool, location.text, batch, &stored, error);
        *damaged += result == FETCH_DAMAGED ? batch->points : 0;
        ok = result != FETCH_FAILED;
        if (result != FETCH_OK)
            continue;
        ok = queue_link(spool, location.text, queue, SUBDIR_READY, batch, error) &&
             fs_sync(spool, queue_subdir_path(queue, SUBDIR_READY).text, error) &&
             queue_remove(spool, queue, SUBDIR_QUARANTINE, batch, error);
        *requeued += ok ? batch->points : 0;
    }
    buf_free(&stored);
    batch_list_free(&batches);
    return ok;
}
