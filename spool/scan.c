#include "spool/scan.h"

/* The reading of one shelf. */
struct pass {
    struct census *census;
    struct census_queue *queue;
    enum shelf shelf;
    size_t known;         /* files from earlier shelves, which are sorted */
    struct holder *alone; /* the list of this shelf alone */
};

static struct holder *extend(struct pass *pass, struct holder *list)
{
    struct census *census = pass->census;
    struct holder **made = list != NULL ? &list->extended : &pass->alone;

    if (*made == NULL || (*made)->queue != pass->queue || (*made)->shelf != pass->shelf) {
        *made = xcalloc(1, sizeof **made);
        **made = (struct holder){.queue = pass->queue, .shelf = pass->shelf, .next = list};
        census->holders = xgrow(census->holders, census->holder_count, &census->holder_capacity,
                                sizeof(struct holder *));
        census->holders[census->holder_count++] = *made;
    }
    return *made;
}

static void count_file(const struct batch *batch, void *context)
{
    struct pass *pass = context;
    struct census *census = pass->census;
    struct census_file *file =
        pass->known > 0 ? bsearch(batch, census->files, pass->known, sizeof *file, batch_compare)
                        : NULL;

    if (file == NULL) {
        census->files =
            xgrow(census->files, census->file_count, &census->file_capacity, sizeof *file);
        file = &census->files[census->file_count++];
        *file = (struct census_file){.batch = *batch};
    }
    file->holders = extend(pass, file->holders);
    pass->queue->files++;
    if (pass->shelf == SHELF_READY)
        pass->queue->oldest = MIN(pass->queue->oldest, batch->time);
}

static bool count_queue(struct census *census, const struct spool *spool,
                        struct census_queue *queue, struct error *error)
{
    bool ok = true;

    for (enum shelf shelf = 0; ok && shelf < SHELF_COUNT; shelf++) {
        struct pass pass = {census, queue, shelf, census->file_count, NULL};
        ok = queue_walk(spool, queue->name, shelf, count_file, &pass, error);
        if (census->file_count > pass.known)
            qsort(census->files, census->file_count, sizeof *census->files, batch_compare);
    }
    if (ok && (queue->files > 0 || queue->orphan))
        ok = ledger_read(spool, queue->name, &queue->ledger, error);
    queue->stalled = queue->orphan || ledger_stalled(&queue->ledger);
    return ok;
}

bool census_take(struct census *census, const struct spool *spool, const struct routes *routes,
                 struct error *error)
{
    struct error problem;

    *census = (struct census){0};
    bool ok = spool_list_queues(spool, &census->names, error);
    census->queues = xcalloc(census->names.count, sizeof *census->queues);
    for (size_t i = 0; i < census->names.count; i++) {
        struct census_queue *queue = &census->queues[i];
        queue->name = census->names.items[i];
        queue->orphan = !routes_have(routes, queue->name);
        queue->oldest = INT64_MAX;
        if (!count_queue(census, spool, queue, &problem)) {
            *error = problem;
            ok = false;
        }
    }
    return ok;
}

void census_free(struct census *census)
{
    for (size_t i = 0; i < census->holder_count; i++)
        free(census->holders[i]);
    free(census->holders);
    free(census->files);
    free(census->queues);
    strlist_free(&census->names);
}
