#include "spool/queue/queue.h"

#include "base/codec/gzip.h"

#include <dirent.h>

static const char *const SUBDIR_NAMES[SUBDIR_COUNT] = {
    [SUBDIR_READY] = "ready",
    [SUBDIR_QUARANTINE] = "aside",
};

struct spool_path queue_subdir_path(const char *queue, enum queue_subdir subdir)
{
    return fs_path(QUEUES_DIRECTORY "/%s/%s", queue, SUBDIR_NAMES[subdir]);
}

struct spool_path queue_batch_path(const char *queue, enum queue_subdir subdir,
                                   const struct batch *batch)
{
    return fs_path(QUEUES_DIRECTORY "/%s/%s/%s", queue, SUBDIR_NAMES[subdir],
                   batch_name(batch).text);
}

struct spool_path queue_reason_path(const char *queue, const struct batch *batch)
{
    return fs_path("%s.why", queue_batch_path(queue, SUBDIR_QUARANTINE, batch).text);
}

struct spool_path queue_metrics_path(const char *queue)
{
    return fs_path(QUEUES_DIRECTORY "/%s/metrics", queue);
}

/* The ready directory comes last, so that a queue that has one is complete. */
bool queue_create(const struct spool *spool, const char *queue, struct error *error)
{
    return fs_make_directory(spool, QUEUES_DIRECTORY, error) &&
           fs_make_directory(spool, fs_path(QUEUES_DIRECTORY "/%s", queue).text, error) &&
           ledger_create(spool, queue, error) &&
           fs_make_directory(spool, queue_subdir_path(queue, SUBDIR_QUARANTINE).text, error) &&
           fs_make_directory(spool, queue_subdir_path(queue, SUBDIR_READY).text, error);
}

bool queue_check_writable(const struct spool *spool, const char *queue, struct error *error)
{
    return fs_check_writable(spool, queue_subdir_path(queue, SUBDIR_READY).text, error);
}

struct batch_walk {
    void (*visit)(const struct batch *batch, void *context);
    void *context;
};

static void visit_name(const char *name, unsigned char type, void *context)
{
    const struct batch_walk *walk = context;
    struct batch batch;

    if (type == DT_REG && batch_parse_name(name, &batch))
        walk->visit(&batch, walk->context);
}

bool queue_walk(const struct spool *spool, const char *queue, enum queue_subdir subdir,
                void (*visit)(const struct batch *batch, void *context), void *context,
                struct error *error)
{
    struct batch_walk walk = {visit, context};

    return fs_walk(spool, queue_subdir_path(queue, subdir).text, visit_name, &walk, error);
}

static void add_to_list(const struct batch *batch, void *list)
{
    batch_list_add(list, batch);
}

bool queue_list(const struct spool *spool, const char *queue, enum queue_subdir subdir,
                struct batch_list *list, struct error *error)
{
    batch_list_free(list);
    const bool ok = queue_walk(spool, queue, subdir, add_to_list, list, error);
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, batch_compare);
    return ok;
}

struct totals_walk {
    const struct clock_steps *steps;
    struct queue_totals *totals;
};

static void add_to_totals(const struct batch *batch, void *context)
{
    const struct totals_walk *walk = context;
    struct queue_totals *totals = walk->totals;

    totals->oldest = totals->files == 0 ? batch->time : MIN(totals->oldest, batch->time);
    totals->newest = MAX(totals->newest, batch->time);
    totals->max_age = MAX(totals->max_age, clock_steps_age(walk->steps, batch->time));
    totals->files++;
    totals->points += batch->points;
    totals->bytes += batch->size;
}

bool queue_count(const struct spool *spool, const char *queue, enum queue_subdir subdir,
                 const struct clock_steps *steps, struct queue_totals *totals, struct error *error)
{
    *totals = (struct queue_totals){0};
    return queue_walk(spool, queue, subdir, add_to_totals, &(struct totals_walk){steps, totals},
                      error);
}

enum fetch_result queue_fetch(const struct spool *spool, const char *path,
                              const struct batch *batch, struct buf *out, struct error *error)
{
    const size_t start = out->length;

    buf_room(out, batch->size);
    if (!fs_read(spool, path, batch->size, out, error) && error->code != EFBIG) {
        out->length = start;
        return error->code == ENOENT ? FETCH_GONE : FETCH_FAILED;
    }
    const char *damage = batch_damage(batch, span_after(buf_span(out), start));
    if (damage == NULL)
        return FETCH_OK;
    out->length = start;
    error_set(error, 0, "%s", damage);
    return FETCH_DAMAGED;
}

enum fetch_result queue_fetch_lines(const struct spool *spool, const char *path,
                                    const struct batch *batch, struct buf *text,
                                    struct error *error)
{
    struct buf stored = {0};
    const size_t length = text->length;
    enum fetch_result result = queue_fetch(spool, path, batch, &stored, error);

    if (result == FETCH_OK && !gzip_inflate(buf_span(&stored), batch->text_size, text)) {
        error_set(error, 0, "it does not inflate");
        text->length = length;
        result = FETCH_DAMAGED;
    }
    buf_free(&stored);
    return result;
}

bool queue_link(const struct spool *spool, const char *path, const char *queue,
                enum queue_subdir subdir, const struct batch *batch, struct error *error)
{
    const struct spool_path location = queue_batch_path(queue, subdir, batch);

    return fs_link(spool, path, location.text, error) ||
           (error->code == ENOENT && queue_create(spool, queue, error) &&
            fs_link(spool, path, location.text, error)) ||
           error->code == EEXIST;
}

bool queue_remove(const struct spool *spool, const char *queue, enum queue_subdir subdir,
                  const struct batch *batch, struct error *error)
{
    return (subdir != SUBDIR_QUARANTINE ||
            fs_remove(spool, queue_reason_path(queue, batch).text, error)) &&
           fs_remove(spool, queue_batch_path(queue, subdir, batch).text, error);
}

/*
 * The loss is recorded first, so that a crash can overstate it but never hide it. It is then
 * corrected, under the same lock, for files that were delivered meanwhile or could not be removed.
 * Files are removed even if the ledger cannot be written, since the lack of their space may be the
 * cause. Only the second attempt to write it reports its error.
 */
bool queue_discard(const struct spool *spool, const char *queue, const struct batch_list *batches,
                   enum loss loss, const char *why, uint64_t *points, struct error *error)
{
    struct ledger_edit edit;
    uint64_t listed = 0;
    uint64_t removed = 0;
    bool ok = true;

    for (size_t i = 0; i < batches->count; i++)
        listed += batches->items[i].points;
    const bool locked = ledger_begin(&edit, spool, queue, IGNORE_ERROR);
    const struct ledger before = edit.ledger;
    ledger_add_loss(&edit.ledger, loss, listed, why);
    const bool counted = locked && ledger_save(&edit, true, IGNORE_ERROR);

    for (size_t i = 0; ok && i < batches->count; i++) {
        const struct batch *batch = &batches->items[i];
        if (fs_unlink(spool, queue_batch_path(queue, SUBDIR_READY, batch).text, error))
            removed += batch->points;
        else
            ok = error->code == ENOENT;
    }
    *points += removed;

    edit.ledger = before;
    ledger_add_loss(&edit.ledger, loss, removed, why);
    if (locked && (!counted || removed != listed))
        ok = ledger_save(&edit, true, error) && ok;
    ledger_end(&edit);
    return (locked || ledger_count_loss(spool, queue, loss, removed, why, error)) && ok;
}

bool queue_delete(const struct spool *spool, const char *queue, struct error *error)
{
    return fs_remove_if_empty(spool, queue_subdir_path(queue, SUBDIR_READY).text, error) &&
           fs_remove_if_empty(spool, queue_subdir_path(queue, SUBDIR_QUARANTINE).text, error) &&
           fs_remove(spool, queue_metrics_path(queue).text, error) &&
           ledger_delete(spool, queue, error) &&
           fs_remove_if_empty(spool, fs_path(QUEUES_DIRECTORY "/%s", queue).text, error);
}
