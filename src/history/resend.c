#include "history/resend.h"

#include "history/file_set.h"
#include "line/parse.h"
#include "spool/write/publish.h"

/* The new file has the time of the old, so that the queue stays in order. */
static bool queue_part(const struct file_set *files, const struct history_file *file,
                       struct span text, const char *queue, uint64_t *points, struct error *error)
{
    struct buf part = {0};
    struct batch_builder builder = {.in_sequence = batch_is_in_sequence(&file->batch)};
    struct strlist queues = {0};
    size_t count = 0;
    bool ok = true;

    for (struct line line; line_next_spooled(&text, &line);) {
        if (time_range_has(files->range, line.timestamp)) {
            buf_add_span(&part, line.text);
            buf_add_char(&part, '\n');
            count++;
        }
    }
    if (count > 0) {
        batch_builder_add(&builder, buf_span(&part), count);
        const struct batch batch = batch_builder_finish(&builder, file->batch.time);
        strlist_add(&queues, queue);
        ok = publish_rewrite(&files->spool, &queues, SUBDIR_READY, &batch,
                             buf_span(&builder.compressed), error);
    }
    *points += ok ? count : 0;
    strlist_free(&queues);
    batch_builder_free(&builder);
    buf_free(&part);
    return ok;
}

static bool queue_next_file(struct file_set *files, const char *queue, struct buf *text,
                            uint64_t *points, struct error *error)
{
    struct history_file file;
    const enum fetch_result result = file_set_next(files, &file, text, error);

    if (result != FETCH_OK)
        return result != FETCH_FAILED;
    /* If the link fails, as when the file has just expired, its lines are written instead. */
    if (time_range_has(files->range, file.range.first) &&
        time_range_has(files->range, file.range.last) &&
        queue_link(&files->spool, history_path(&file).text, queue, SUBDIR_READY, &file.batch,
                   error)) {
        *points += file.batch.points;
        return true;
    }
    return queue_part(files, &file, buf_span(text), queue, points, error);
}

bool history_resend(const char *spool_dir, const char *queue, struct time_range range,
                    uint64_t *points, struct error *error)
{
    struct file_set files;
    struct buf text = {0};
    bool ok = file_set_open(&files, spool_dir, range, error);

    *points = 0;
    while (ok && file_set_peek(&files) != NULL)
        ok = queue_next_file(&files, queue, &text, points, error);
    if (ok && *points > 0)
        ok = fs_sync(&files.spool, queue_subdir_path(queue, SUBDIR_READY).text, error) ||
             error->code == ENOENT;
    buf_free(&text);
    file_set_close(&files);
    return ok;
}
