#include "spool/write/replace.h"

#include "spool/history.h"
#include "spool/write/publish.h"
#include "spool/write/reserve.h"

/* A record's name is this and the new batch's name. It has an old batch's name on each line. */
#define RECORD_PREFIX "replaces."
#define RECORD_SIZE_LIMIT MIB

/* The scope of the lock that shows a record's writer to be alive. */
#define WRITER_SCOPE TMP_DIRECTORY "/" RECORD_PREFIX

static struct spool_path record_path(const struct batch *batch)
{
    return fs_path(TMP_DIRECTORY "/" RECORD_PREFIX "%s", batch_name(batch).text);
}

static bool remove_old(const struct spool *spool, const char *queue, const struct batch_list *old,
                       struct error *error)
{
    for (size_t i = 0; i < old->count; i++)
        if (!queue_remove(spool, queue, SUBDIR_READY, &old->items[i], error))
            return false;
    return true;
}

/* No sender may take the new batch while it can still be withdrawn. */
static bool lock_new_batch(const struct spool *spool, const struct filelocks *locks,
                           const struct replacement *replacement, struct error *error)
{
    bool ok = filelocks_try(locks, WRITER_SCOPE, replacement->batch.id);

    for (size_t i = 0; ok && i < replacement->queues->count; i++)
        ok = filelocks_try(locks, replacement->queues->items[i], replacement->batch.id);
    return ok || fail_errno(error, "cannot lock a file in %s", spool->path);
}

static bool write_record(const struct spool *spool, const struct replacement *replacement,
                         struct error *error)
{
    struct buf names = {0};

    for (size_t i = 0; i < replacement->old->count; i++)
        buf_format(&names, "%s\n", batch_name(&replacement->old->items[i]).text);
    const bool ok =
        fs_make_directory(spool, TMP_DIRECTORY, error) &&
        reserve_write(spool, record_path(&replacement->batch).text, buf_span(&names), error);
    buf_free(&names);
    return ok;
}

bool replace_batches(const struct spool *spool, struct replacement *replacement,
                     struct error *error)
{
    const struct strlist *queues = replacement->queues;
    const struct batch *batch = &replacement->batch;
    struct filelocks locks;
    bool ok = filelocks_open(&locks, spool, error) &&
              lock_new_batch(spool, &locks, replacement, error) &&
              write_record(spool, replacement, error) &&
              publish_rewrite(spool, queues, SUBDIR_READY, batch, replacement->stored, error);

    replacement->committed = ok;
    /* After a failure history keeps the old batches, which hold the same lines. */
    if (ok && replacement->in_history)
        history_replace(spool, queue_batch_path(queues->items[0], SUBDIR_READY, batch).text, batch,
                        replacement->old, IGNORE_ERROR);
    for (size_t i = 0; ok && i < queues->count; i++)
        ok = remove_old(spool, queues->items[i], replacement->old, error);
    ok = ok && fs_remove(spool, record_path(batch).text, error);
    filelocks_close(&locks);
    return ok;
}

/* A record is complete before its batch is in any queue, so a torn one is never acted on. */
static bool read_record(const struct spool *spool, const struct batch *batch,
                        struct batch_list *old, struct error *error)
{
    struct buf names = {0};
    const bool ok = fs_read(spool, record_path(batch).text, RECORD_SIZE_LIMIT, &names, error) ||
                    error->code == ENOENT;

    for (struct span rest = buf_span(&names), line; span_next(&rest, '\n', &line);) {
        char *name = xstrndup(line.data, line.length);
        struct batch part;
        if (batch_parse_name(name, &part))
            batch_list_add(old, &part);
        free(name);
    }
    buf_free(&names);
    return ok;
}

/* A queue that the new batch has not reached keeps the old ones. */
static bool finish_in_queue(const struct spool *spool, const char *queue, const struct batch *batch,
                            const struct batch_list *old, struct error *error)
{
    struct stat status;

    if (!fs_stat(spool, queue_batch_path(queue, SUBDIR_READY, batch).text, &status, error))
        return error->code == ENOENT;
    return fs_sync(spool, queue_subdir_path(queue, SUBDIR_READY).text, error) &&
           remove_old(spool, queue, old, error);
}

/* Several processes may do this at once. None takes the lock, or the writer would seem alive.
 */
static bool finish_if_abandoned(const struct spool *spool, const char *only_queue,
                                const struct batch *batch, struct error *error)
{
    struct filelocks locks;
    struct batch_list old = {0};
    struct strlist queues = {0};
    bool ok = filelocks_open(&locks, spool, error);

    if (ok && !filelocks_is_taken(&locks, WRITER_SCOPE, batch->id)) {
        ok = read_record(spool, batch, &old, error) && spool_list_queues(spool, &queues, error);
        for (size_t i = 0; ok && i < queues.count; i++)
            if (only_queue == NULL || strcmp(queues.items[i], only_queue) == 0)
                ok = finish_in_queue(spool, queues.items[i], batch, &old, error);
        ok = ok && (only_queue != NULL || fs_remove(spool, record_path(batch).text, error));
    }
    filelocks_close(&locks);
    strlist_free(&queues);
    batch_list_free(&old);
    return ok;
}

static void add_record(const char *name, unsigned char type, void *batches)
{
    struct span rest = span_of(name);
    struct batch batch;

    (void)type;
    if (span_strip_prefix(&rest, RECORD_PREFIX) && batch_parse_name(rest.data, &batch))
        batch_list_add(batches, &batch);
}

bool replace_recover(const struct spool *spool, const char *queue, struct error *error)
{
    struct batch_list batches = {0};
    bool ok = fs_walk(spool, TMP_DIRECTORY, add_record, &batches, error);

    for (size_t i = 0; ok && i < batches.count; i++)
        ok = finish_if_abandoned(spool, queue, &batches.items[i], error);
    batch_list_free(&batches);
    return ok;
}
