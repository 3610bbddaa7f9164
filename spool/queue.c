#include "spool/queue.h"

#include <ctype.h>
#include <dirent.h>

#define ROLLUP_SUFFIX "@rollup"

static const char *const SHELF_NAMES[SHELF_COUNT] = {
    [SHELF_READY] = "ready",
    [SHELF_ASIDE] = "aside",
};

bool queue_endpoint_is_valid(struct span endpoint)
{
    for (size_t i = 0; i < endpoint.length; i++) {
        const char byte = endpoint.data[i];
        if (!isalnum((unsigned char)byte) && byte != '_' && byte != '-' && (byte != '.' || i == 0))
            return false;
    }
    return endpoint.length > 0 && endpoint.length <= ENDPOINT_NAME_LIMIT;
}

char *queue_name(const char *endpoint, enum lane lane)
{
    return xformat("%s%s", endpoint, lane == LANE_ROLLUPS ? ROLLUP_SUFFIX : "");
}

bool queue_name_is_valid(const char *queue)
{
    return queue_endpoint_is_valid(queue_endpoint(queue));
}

enum lane queue_lane(const char *queue)
{
    return queue_endpoint(queue).length < strlen(queue) ? LANE_ROLLUPS : LANE_POINTS;
}

struct span queue_endpoint(const char *queue)
{
    struct span endpoint = span_of(queue);

    span_strip_suffix(&endpoint, ROLLUP_SUFFIX);
    return endpoint;
}

struct place queue_shelf_place(const char *queue, enum shelf shelf)
{
    return disk_place(QUEUES_FOLDER "/%s/%s", queue, SHELF_NAMES[shelf]);
}

struct place queue_batch_place(const char *queue, enum shelf shelf, const struct batch *batch)
{
    return disk_place(QUEUES_FOLDER "/%s/%s/%s", queue, SHELF_NAMES[shelf], batch_name(batch).text);
}

struct place queue_reason_place(const char *queue, const struct batch *batch)
{
    return disk_place("%s.why", queue_batch_place(queue, SHELF_ASIDE, batch).text);
}

static bool create_ledger(const struct spool *spool, const char *queue, struct error *error)
{
    struct ledger_edit edit;
    const bool ok = ledger_begin(&edit, spool, queue, error) && ledger_save(&edit, false, error);

    ledger_end(&edit);
    return ok;
}

/* The ready shelf comes last, so that a queue that has one is complete. */
bool queue_create(const struct spool *spool, const char *queue, struct error *error)
{
    return disk_make_folder(spool, QUEUES_FOLDER, error) &&
           disk_make_folder(spool, disk_place(QUEUES_FOLDER "/%s", queue).text, error) &&
           create_ledger(spool, queue, error) &&
           disk_make_folder(spool, queue_shelf_place(queue, SHELF_ASIDE).text, error) &&
           disk_make_folder(spool, queue_shelf_place(queue, SHELF_READY).text, error);
}

struct walk {
    void (*visit)(const struct batch *batch, void *context);
    void *context;
};

static void visit_name(const char *name, unsigned char type, void *context)
{
    const struct walk *walk = context;
    struct batch batch;

    if (type == DT_REG && batch_parse_name(name, &batch))
        walk->visit(&batch, walk->context);
}

bool queue_walk(const struct spool *spool, const char *queue, enum shelf shelf,
                void (*visit)(const struct batch *batch, void *context), void *context,
                struct error *error)
{
    struct walk walk = {visit, context};

    return disk_walk(spool, queue_shelf_place(queue, shelf).text, visit_name, &walk, error);
}

static void add_to_list(const struct batch *batch, void *list)
{
    batch_list_add(list, batch);
}

bool queue_list(const struct spool *spool, const char *queue, enum shelf shelf,
                struct batch_list *list, struct error *error)
{
    batch_list_free(list);
    const bool ok = queue_walk(spool, queue, shelf, add_to_list, list, error);
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, batch_compare);
    return ok;
}

static void add_to_tally(const struct batch *batch, void *context)
{
    struct tally *tally = context;

    tally->oldest = tally->files == 0 ? batch->time : MIN(tally->oldest, batch->time);
    tally->newest = MAX(tally->newest, batch->time);
    tally->files++;
    tally->points += batch->points;
    tally->bytes += batch->size;
}

bool queue_tally(const struct spool *spool, const char *queue, enum shelf shelf,
                 struct tally *tally, struct error *error)
{
    *tally = (struct tally){0};
    return queue_walk(spool, queue, shelf, add_to_tally, tally, error);
}

enum fetch_result queue_fetch(const struct spool *spool, const char *path,
                              const struct batch *batch, struct buf *out, struct error *error)
{
    const size_t start = out->length;

    buf_room(out, batch->size);
    if (!disk_read(spool, path, batch->size, out, error) && error->code != EFBIG) {
        out->length = start;
        return error->code == ENOENT ? FETCH_GONE : FETCH_FAILED;
    }
    const char *damage = batch_damage(batch, span_after(buf_span(out), start));
    if (damage == NULL)
        return FETCH_WHOLE;
    out->length = start;
    error_set(error, 0, "%s", damage);
    return FETCH_DAMAGED;
}

bool queue_link(const struct spool *spool, const char *path, const char *queue, enum shelf shelf,
                const struct batch *batch, struct error *error)
{
    const struct place place = queue_batch_place(queue, shelf, batch);

    return disk_link(spool, path, place.text, error) ||
           (error->code == ENOENT && queue_create(spool, queue, error) &&
            disk_link(spool, path, place.text, error)) ||
           error->code == EEXIST;
}

bool queue_remove(const struct spool *spool, const char *queue, enum shelf shelf,
                  const struct batch *batch, struct error *error)
{
    return (shelf != SHELF_ASIDE ||
            disk_remove(spool, queue_reason_place(queue, batch).text, error)) &&
           disk_remove(spool, queue_batch_place(queue, shelf, batch).text, error);
}

/*
 * The loss is written down first, so that a crash can overstate it but never hide it. It is then
 * corrected, under the same lock, for files that were delivered meanwhile or would not go. Files go
 * even if the ledger cannot be written, since the lack of their space may be the cause.
 */
bool queue_discard(const struct spool *spool, const char *queue, const struct batch_list *batches,
                   enum loss loss, const char *why, uint64_t *points, struct error *error)
{
    struct ledger_edit edit;
    struct error first_try;
    uint64_t listed = 0;
    uint64_t removed = 0;
    bool ok = true;

    for (size_t i = 0; i < batches->count; i++)
        listed += batches->items[i].points;
    const bool locked = ledger_begin(&edit, spool, queue, &first_try);
    const struct ledger before = edit.ledger;
    ledger_add_loss(&edit.ledger, loss, listed, why);
    const bool counted = locked && ledger_save(&edit, true, &first_try);

    for (size_t i = 0; ok && i < batches->count; i++) {
        const struct batch *batch = &batches->items[i];
        if (disk_unlink(spool, queue_batch_place(queue, SHELF_READY, batch).text, error))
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

static bool remove_if_empty(const struct spool *spool, const char *folder, struct error *error)
{
    return disk_rmdir(spool, folder, error) || error->code == ENOENT || error->code == ENOTEMPTY;
}

bool queue_delete(const struct spool *spool, const char *queue, struct error *error)
{
    return remove_if_empty(spool, queue_shelf_place(queue, SHELF_READY).text, error) &&
           remove_if_empty(spool, queue_shelf_place(queue, SHELF_ASIDE).text, error) &&
           disk_remove(spool, disk_place(QUEUES_FOLDER "/%s/ledger", queue).text, error) &&
           remove_if_empty(spool, disk_place(QUEUES_FOLDER "/%s", queue).text, error);
}
