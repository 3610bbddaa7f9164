#include "spool/sweep/join.h"

#include "base/clock.h"
#include "spool/filelock.h"
#include "spool/write/quarantine.h"
#include "spool/write/replace.h"

/* A shorter outage is not worth the time that recompressing takes. */
#define RECOMPRESS_AGE (30 * SECOND)

/* Joining stops after this long, since the limits must be checked again soon. */
#define TIME_BUDGET (400 * MILLISECOND)

/* A joined file expires and is evicted whole, so it covers a small part of either limit. */
#define MAX_SPAN (10 * MINUTE)
enum {
    SHARE_OF_LIMIT = 32
};

enum {
    OPEN_RUN_FILES = 32, /* a run that could still grow waits for this many, to spare rewriting */
    MAX_RUN_FILES = 512, /* the kernel keeps locks in a list */
};

/* Collects a run, which is neighbouring files that are to become one, and joins it. */
struct joiner {
    struct sweep *sweep;
    struct strlist queues; /* those that hold the run's files */
    bool stalled;          /* one of them is stalled */
    bool ordered;          /* one of them is sent strictly in order */
    bool in_sequence;      /* the kind of files that are being joined, unless `ordered` */
    struct batch_list run;
    int64_t first_age; /* of the run's first file */
    size_t text_size;
    size_t size;
    bool unreadable; /* a file was left out for `read_error` */
    struct error read_error;
};

static bool wants_joining(const struct scan_link *link)
{
    const struct scan_queue *queue = link->queue;

    return link->subdir == SUBDIR_READY && !queue->read_only &&
           (queue->stalled || queue->lag > BEHIND_AGE);
}

static bool fits(const struct joiner *joiner, const struct scan_file *file)
{
    const struct batch *batch = &file->batch;
    const struct spool_limits *limits = joiner->sweep->limits;
    const int64_t max_age = limits->max_age[queue_stream(joiner->queues.items[0])];

    return joiner->run.count < MAX_RUN_FILES &&
           joiner->text_size + batch->text_size <= BATCH_TEXT_TARGET &&
           joiner->size + batch->size <= MIN((size_t)limits->max_size / SHARE_OF_LIMIT, MIB) &&
           llabs(joiner->first_age - file->age) <= MIN(MAX_SPAN, max_age / SHARE_OF_LIMIT);
}

/* Locks a batch in each queue. False if one of them is sending it, or has done so. */
static bool lock_in_all_queues(const struct joiner *joiner, const struct filelocks *locks,
                               const struct batch *batch)
{
    struct stat status;

    for (size_t i = 0; i < joiner->queues.count; i++) {
        const char *queue = joiner->queues.items[i];
        if (!filelocks_try(locks, queue, batch->id) ||
            !fs_stat(joiner->sweep->spool, queue_batch_path(queue, SUBDIR_READY, batch).text,
                     &status, IGNORE_ERROR))
            return false;
    }
    return true;
}

static bool quarantine(const struct joiner *joiner, const struct batch *batch, struct error *error)
{
    const struct error damage = *error;

    for (size_t i = 0; i < joiner->queues.count; i++) {
        if (!quarantine_damaged(joiner->sweep->spool, joiner->queues.items[i], batch, damage.text,
                                error))
            return false;
        joiner->sweep->lost[LOSS_DAMAGED] += batch->points;
    }
    return true;
}

/* Locks a file, and appends it to `joined`. One that a sender holds counts as gone. */
static enum fetch_result read_part(const struct joiner *joiner, const struct filelocks *locks,
                                   const struct batch *batch, struct batch_builder *joined,
                                   struct error *error)
{
    const struct spool_path path = queue_batch_path(joiner->queues.items[0], SUBDIR_READY, batch);
    struct buf stored = {0};

    if (!lock_in_all_queues(joiner, locks, batch))
        return FETCH_GONE;
    enum fetch_result result = queue_fetch(joiner->sweep->spool, path.text, batch, &stored, error);
    if (result == FETCH_OK && !batch_builder_join(joined, batch, buf_span(&stored))) {
        error_set(error, 0, "it does not inflate");
        result = FETCH_DAMAGED;
    }
    buf_free(&stored);
    return result;
}

static bool replace(const struct joiner *joiner, const struct batch_builder *joined,
                    const struct batch_list *parts, struct error *error)
{
    struct replacement replacement = {
        .queues = &joiner->queues,
        .old = parts,
        .batch = batch_builder_finish(joined, parts->items[0].time),
        .stored = buf_span(&joined->compressed),
        .in_history = queue_stream(joiner->queues.items[0]) == STREAM_POINTS,
    };

    return replace_batches(joiner->sweep->spool, &replacement, error);
}

/* Whether there is nothing to gain from recompressing these files together. */
static bool is_recompressed(const struct batch_list *files)
{
    return files->count == 0 || (files->count == 1 && batch_is_recompressed(&files->items[0]));
}

/* Joins the run's files from `*next` up to one that is not available, and moves past that one. */
static bool join_neighbours(struct joiner *joiner, bool recompress, size_t *next,
                            struct error *error)
{
    struct filelocks locks;
    struct batch_builder joined = {0};
    struct batch_list parts = {0};
    bool ok = filelocks_open(&locks, joiner->sweep->spool, error);

    while (ok && *next < joiner->run.count) {
        const struct batch *batch = &joiner->run.items[(*next)++];
        const enum fetch_result result = read_part(joiner, &locks, batch, &joined, error);
        if (result == FETCH_FAILED) {
            joiner->unreadable = true;
            joiner->read_error = *error;
        }
        if (result == FETCH_OK)
            batch_list_add(&parts, batch);
        else if (result == FETCH_DAMAGED)
            ok = quarantine(joiner, batch, error);
        else if (parts.count > 0)
            break;
    }
    if (ok && recompress && !is_recompressed(&parts))
        batch_builder_recompress(&joined, joiner->sweep->sort_lines);
    if (ok && parts.count > (joined.recompressed ? 0 : 1))
        ok = replace(joiner, &joined, &parts, error);
    filelocks_close(&locks);
    batch_builder_free(&joined);
    batch_list_free(&parts);
    return ok;
}

/* Joins the run if that is worth it, and starts a new one. An open run could still grow. */
static bool end_run(struct joiner *joiner, bool is_open, struct error *error)
{
    const bool recompress = !is_open && joiner->stalled && joiner->first_age > RECOMPRESS_AGE &&
                            joiner->sweep->sort_lines != NULL && !is_recompressed(&joiner->run);
    const bool wanted = recompress || joiner->run.count >= (is_open ? OPEN_RUN_FILES : 2);
    bool ok = true;

    for (size_t next = 0; ok && wanted && next < joiner->run.count;)
        ok = join_neighbours(joiner, recompress, &next, error);
    joiner->run.count = 0;
    joiner->text_size = 0;
    joiner->size = 0;
    return ok;
}

/* Whether a file with these links waits in one of the run's queues. */
static bool shares_queue(const struct joiner *joiner, const struct scan_link *link)
{
    for (; link != NULL; link = link->next)
        if (link->subdir == SUBDIR_READY && strlist_has(&joiner->queues, link->queue->name))
            return true;
    return false;
}

static bool join_files_of(struct joiner *joiner, const struct spool_scan *scan,
                          const struct scan_link *links, int64_t deadline, struct error *error)
{
    for (size_t i = 0; i < scan->file_count; i++) {
        const struct scan_file *file = &scan->files[i];
        const bool belongs = file->links == links;
        if ((!belongs && !shares_queue(joiner, file->links)) ||
            (!joiner->ordered && batch_is_in_sequence(&file->batch) != joiner->in_sequence))
            continue;
        if (joiner->run.count > 0 && (!belongs || !fits(joiner, file))) {
            if (!end_run(joiner, false, error))
                return false;
            if (clock_mono() > deadline)
                return true;
        }
        if (belongs) {
            if (joiner->run.count == 0)
                joiner->first_age = file->age;
            batch_list_add(&joiner->run, &file->batch);
            joiner->text_size += file->batch.text_size;
            joiner->size += file->batch.size;
        }
    }
    return end_run(joiner, true, error);
}

/* Files in sequence and the others are sent independently, so neither breaks the other's run.
 */
static bool join_each_kind(struct joiner *joiner, const struct spool_scan *scan,
                           const struct scan_link *links, int64_t deadline, struct error *error)
{
    bool ok = join_files_of(joiner, scan, links, deadline, error);

    joiner->in_sequence = true;
    ok = ok && (joiner->ordered || join_files_of(joiner, scan, links, deadline, error));
    if (ok && joiner->unreadable)
        *error = joiner->read_error;
    return ok && !joiner->unreadable;
}

bool join_small_files(struct sweep *sweep, const struct spool_scan *scan, struct error *error)
{
    const int64_t deadline = clock_mono() + TIME_BUDGET;
    bool ok = true;

    for (size_t i = 0; i < scan->link_count; i++) {
        struct joiner joiner = {.sweep = sweep};
        const struct scan_link *link = scan->links[i];
        for (; link != NULL && wants_joining(link); link = link->next) {
            strlist_add(&joiner.queues, link->queue->name);
            joiner.stalled = joiner.stalled || link->queue->stalled;
            joiner.ordered =
                joiner.ordered || strlist_has(&sweep->routes->ordered, link->queue->name);
        }
        if (link == NULL && joiner.queues.count > 0)
            ok = join_each_kind(&joiner, scan, scan->links[i], deadline, FIRST_ERROR(ok, error)) &&
                 ok;
        strlist_free(&joiner.queues);
        batch_list_free(&joiner.run);
    }
    return ok;
}
