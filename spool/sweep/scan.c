#include "spool/sweep/scan.h"

/* The scan of one subdirectory. */
struct subdir_scan {
    struct spool_scan *scan;
    struct scan_queue *queue;
    enum queue_subdir subdir;
    size_t known;            /* files from earlier subdirectories, which are sorted */
    struct scan_link *alone; /* the list of this subdirectory alone */
};

/* `list` plus the directory being scanned. It is made once, and shared by all files that need it.
 */
static struct scan_link *extend(struct subdir_scan *pass, struct scan_link *list)
{
    struct spool_scan *scan = pass->scan;
    struct scan_link **made = list != NULL ? &list->extended : &pass->alone;

    if (*made == NULL || (*made)->queue != pass->queue || (*made)->subdir != pass->subdir) {
        *made = xcalloc(1, sizeof **made);
        **made = (struct scan_link){.queue = pass->queue, .subdir = pass->subdir, .next = list};
        scan->links =
            xgrow(scan->links, scan->link_count, &scan->link_capacity, sizeof(struct scan_link *));
        scan->links[scan->link_count++] = *made;
    }
    return *made;
}

static void add_file(const struct batch *batch, void *context)
{
    struct subdir_scan *pass = context;
    struct spool_scan *scan = pass->scan;
    struct scan_file *file =
        pass->known > 0 ? bsearch(batch, scan->files, pass->known, sizeof *file, batch_compare)
                        : NULL;

    if (file == NULL) {
        scan->files = xgrow(scan->files, scan->file_count, &scan->file_capacity, sizeof *file);
        file = &scan->files[scan->file_count++];
        *file = (struct scan_file){.batch = *batch};
    }
    file->links = extend(pass, file->links);
    pass->queue->files++;
    if (pass->subdir == SUBDIR_READY)
        pass->queue->waiting++;
}

static bool scan_queue_files(struct spool_scan *scan, const struct spool *spool,
                             struct scan_queue *queue, struct error *error)
{
    struct error not_writable;
    bool ok = true;

    for (enum queue_subdir subdir = 0; ok && subdir < SUBDIR_COUNT; subdir++) {
        struct subdir_scan pass = {scan, queue, subdir, scan->file_count, NULL};
        ok = queue_walk(spool, queue->name, subdir, add_file, &pass, error);
        if (scan->file_count > pass.known)
            qsort(scan->files, scan->file_count, sizeof *scan->files, batch_compare);
    }
    if (ok && (queue->files > 0 || queue->orphan))
        ok = ledger_read(spool, queue->name, &queue->ledger, error);
    if (queue->waiting > 0 && !queue_check_writable(spool, queue->name, &not_writable)) {
        queue->read_only = true;
        *error = not_writable;
    }
    queue->stalled = queue->orphan || queue_state_is_stalled(queue->ledger.state);
    return ok && !queue->read_only;
}

bool scan_spool(struct spool_scan *scan, const struct spool *spool, const struct routes *routes,
                struct error *error)
{
    *scan = (struct spool_scan){0};
    bool ok = spool_list_queues(spool, &scan->names, error);
    scan->queues = xcalloc(scan->names.count, sizeof *scan->queues);
    for (size_t i = 0; i < scan->names.count; i++) {
        struct scan_queue *queue = &scan->queues[i];
        queue->name = scan->names.items[i];
        queue->orphan = !routes_have(routes, queue->name);
        ok = scan_queue_files(scan, spool, queue, FIRST_ERROR(ok, error)) && ok;
    }
    return ok;
}

void scan_set_ages(struct spool_scan *scan, const struct clock_steps *steps)
{
    for (size_t i = 0; i < scan->file_count; i++) {
        struct scan_file *file = &scan->files[i];
        file->age = clock_steps_age(steps, file->batch.time);
        for (const struct scan_link *link = file->links; link != NULL; link = link->next)
            if (link->subdir == SUBDIR_READY)
                link->queue->lag = MAX(link->queue->lag, file->age);
    }
}

void scan_free(struct spool_scan *scan)
{
    for (size_t i = 0; i < scan->link_count; i++)
        free(scan->links[i]);
    free(scan->links);
    free(scan->files);
    free(scan->queues);
    strlist_free(&scan->names);
}
