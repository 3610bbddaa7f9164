#include "history/file_set.h"

#include "base/codec/gzip.h"
#include "base/log.h"

static int compare_latest_first(const void *left, const void *right)
{
    const struct history_file *one = left;
    const struct history_file *other = right;

    if (one->range.first != other->range.first)
        return one->range.first > other->range.first ? -1 : 1;
    return batch_compare(other, one);
}

/* Makes `pending` the files that are there now and have not been given yet. */
static bool list_files(struct file_set *set, struct error *error)
{
    struct history_list *pending = &set->pending;
    const bool ok = history_list(&set->spool, pending, error);
    size_t count = 0;

    for (size_t i = 0; i < pending->count; i++) {
        const struct history_file *file = &pending->items[i];
        if (time_ranges_overlap(file->range, set->range) &&
            map_get(&set->given, batch_key(&file->batch)) == NULL)
            pending->items[count++] = *file;
    }
    pending->count = count;
    if (count > 1)
        qsort(pending->items, count, sizeof *pending->items, compare_latest_first);
    return ok;
}

bool file_set_open(struct file_set *set, const char *spool_dir, struct time_range range,
                   struct error *error)
{
    *set = (struct file_set){.range = range};
    if (!spool_open(&set->spool, spool_dir, SPOOL_EXISTING, error))
        return error->code == ENOENT;
    return list_files(set, error);
}

void file_set_close(struct file_set *set)
{
    spool_close(&set->spool);
    history_list_free(&set->pending);
    map_free(&set->given, NULL);
}

const struct history_file *file_set_peek(const struct file_set *set)
{
    return set->pending.count > 0 ? &set->pending.items[set->pending.count - 1] : NULL;
}

enum fetch_result file_set_next(struct file_set *set, struct history_file *file, struct buf *text,
                                struct error *error)
{
    struct buf stored = {0};

    *file = set->pending.items[--set->pending.count];
    if (map_get(&set->given, batch_key(&file->batch)) == NULL)
        map_put(&set->given, batch_key(&file->batch), set);
    const struct spool_path path = history_path(file);
    enum fetch_result result = queue_fetch(&set->spool, path.text, &file->batch, &stored, error);
    text->length = 0;
    if (result == FETCH_OK && !gzip_inflate(buf_span(&stored), file->batch.text_size, text)) {
        error_set(error, 0, "it does not inflate");
        result = FETCH_DAMAGED;
    }
    if (result == FETCH_DAMAGED)
        log_warning("%s is damaged, and is skipped: %s", path.text, error->text);
    if (result == FETCH_GONE && !list_files(set, error))
        result = FETCH_FAILED;
    buf_free(&stored);
    return result;
}
