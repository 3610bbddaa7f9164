#include "spool/queue/queue_move.h"

#include "spool/queue/queue.h"

static bool link_batch(const struct spool *spool, const char *from, const char *to,
                       enum queue_subdir subdir, const struct batch *batch, struct error *error)
{
    if (!queue_link(spool, queue_batch_path(from, subdir, batch).text, to, subdir, batch, error))
        return error->code == ENOENT;
    return subdir != SUBDIR_QUARANTINE ||
           fs_link(spool, queue_reason_path(from, batch).text, queue_reason_path(to, batch).text,
                   error) ||
           error->code == ENOENT || error->code == EEXIST;
}

/* The janitor may join files meanwhile, so this goes on until the directory is empty. */
static bool move_subdir(const struct spool *spool, const char *from, const char *to,
                        enum queue_subdir subdir, uint64_t *points, struct error *error)
{
    struct batch_list batches = {0};
    bool ok = queue_list(spool, from, subdir, &batches, error);

    while (ok && batches.count > 0) {
        for (size_t i = 0; ok && i < batches.count; i++)
            ok = link_batch(spool, from, to, subdir, &batches.items[i], error);
        ok = ok && fs_sync(spool, queue_subdir_path(to, subdir).text, error);
        for (size_t i = 0; ok && i < batches.count; i++) {
            ok = queue_remove(spool, from, subdir, &batches.items[i], error);
            *points += batches.items[i].points;
        }
        ok = ok && queue_list(spool, from, subdir, &batches, error);
    }
    batch_list_free(&batches);
    return ok;
}

static bool move_counts(const struct spool *spool, const char *from, const char *to,
                        struct error *error)
{
    struct ledger old = {0};
    struct ledger_edit edit = {.fd = -1};
    bool ok = ledger_read(spool, from, &old, error) && ledger_begin(&edit, spool, to, error);

    ledger_add_counts(&edit.ledger, &old);
    ok = ok && ledger_save(&edit, true, error);
    ledger_end(&edit);
    return ok;
}

/* If the new queue has been sending already, its own file stays. */
static bool move_metrics(const struct spool *spool, const char *from, const char *to,
                         struct error *error)
{
    return fs_link(spool, queue_metrics_path(from).text, queue_metrics_path(to).text, error) ||
           error->code == ENOENT || error->code == EEXIST;
}

bool queue_move(const struct spool *spool, const char *from, const char *to, uint64_t *points,
                struct error *error)
{
    return queue_create(spool, to, error) && move_metrics(spool, from, to, error) &&
           move_subdir(spool, from, to, SUBDIR_READY, points, error) &&
           move_subdir(spool, from, to, SUBDIR_QUARANTINE, points, error) &&
           move_counts(spool, from, to, error) && queue_delete(spool, from, error);
}
