#include "spool/queue/inspect.h"

#include "base/log.h"

bool inspect_selects(const struct inspection *inspection, const char *queue,
                     enum queue_subdir subdir, const struct batch *batch)
{
    bool wanted = inspection->wanted->count == 0 && inspection->subdirs[subdir];

    for (size_t i = 0; i < inspection->wanted->count; i++) {
        const char *operand = inspection->wanted->items[i];
        struct span path = span_of(operand);
        const bool by_queue = span_is(path, queue) || span_is(queue_endpoint(queue), operand);
        const bool by_file =
            batch != NULL && !by_queue &&
            (span_is(path, batch_name(batch).text)
                 ? inspection->matches[i] == 0 /* other queues hold the same bytes */
                 : span_strip_suffix(&path, queue_batch_path(queue, subdir, batch).text));
        inspection->matches[i] += by_queue || by_file ? 1 : 0;
        wanted = wanted || by_file || (by_queue && inspection->subdirs[subdir]);
    }
    return wanted;
}

bool inspect_batches(struct inspection *inspection, const char *queue)
{
    struct batch_list batches = {0};
    bool ok = true;

    inspect_selects(inspection, queue, SUBDIR_READY, NULL);
    for (enum queue_subdir subdir = 0; ok && subdir < SUBDIR_COUNT; subdir++) {
        ok = queue_list(&inspection->spool, queue, subdir, &batches, inspection->error);
        for (size_t i = 0; ok && i < batches.count; i++)
            if (inspect_selects(inspection, queue, subdir, &batches.items[i]))
                ok = inspection->visit(inspection, queue, subdir, &batches.items[i]);
    }
    batch_list_free(&batches);
    return ok;
}

/* One queue's error does not hide the other queues. */
static bool visit_queues(struct inspection *inspection, const struct strlist *queues,
                         bool (*each)(struct inspection *inspection, const char *queue))
{
    struct error first = {0};
    bool ok = true;

    for (size_t i = 0; i < queues->count; i++) {
        if (!each(inspection, queues->items[i]) && ok) {
            first = *inspection->error;
            ok = false;
        }
    }
    if (!ok)
        *inspection->error = first;
    return ok;
}

bool inspect_queues(struct inspection *inspection, const char *spool_dir,
                    const struct routes *routes,
                    bool (*each)(struct inspection *inspection, const char *queue))
{
    struct strlist queues = {0};
    bool ok = spool_open(&inspection->spool, spool_dir, SPOOL_EXISTING, inspection->error)
                  ? spool_list_queues(&inspection->spool, &queues, inspection->error)
                  : inspection->error->code == ENOENT;

    inspection->matches = xcalloc(inspection->wanted->count, sizeof *inspection->matches);
    ok = ok && visit_queues(inspection, &queues, each);
    for (size_t i = 0; ok && i < inspection->wanted->count; i++)
        if (inspection->matches[i] == 0 && !routes_have(routes, inspection->wanted->items[i]))
            ok = fail(inspection->error, "the spool has no queue or file \"%s\"",
                      inspection->wanted->items[i]);
    free(inspection->matches);
    strlist_free(&queues);
    spool_close(&inspection->spool);
    return ok;
}

bool inspect_read(struct inspection *inspection, const char *path, const struct batch *batch,
                  struct buf *text)
{
    const enum fetch_result result =
        queue_fetch_lines(&inspection->spool, path, batch, text, inspection->error);

    if (result == FETCH_DAMAGED)
        log_error("%s is damaged: %s", path, inspection->error->text);
    inspection->files++;
    inspection->damaged += result == FETCH_DAMAGED ? 1 : 0;
    return result != FETCH_FAILED;
}
