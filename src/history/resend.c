#include "history/resend.h"

#include "base/text.h"
#include "history/reader.h"
#include "spool/queue/stats.h"
#include "spool/write/publish.h"

/* Lines that become new batches. */
struct rewriter {
    struct resending *resending;
    const struct spool *spool;
    uint64_t room;
    int64_t time; /* of the next batch */
    bool in_sequence;
    struct buf text;
    size_t count;
    int64_t first_timestamp; /* in `text` */
    bool ok;
    struct error *error;
};

static bool queue_text(struct rewriter *rewriter)
{
    struct resending *resending = rewriter->resending;
    struct batch_builder builder = {.in_sequence = rewriter->in_sequence};
    const struct strlist queues = {(char *[]){(char *)resending->queue, NULL}, 1};

    if (rewriter->count == 0 || !rewriter->ok)
        return rewriter->ok;
    batch_builder_add(&builder, buf_span(&rewriter->text), rewriter->count);
    const struct batch batch = batch_builder_finish(&builder, rewriter->time++);
    if (batch.size > rewriter->room)
        rewriter->ok = fail(rewriter->error,
                            "the spool has no room for more. Once the queue is sent, go on with "
                            "--since %s",
                            text_time(rewriter->first_timestamp).text);
    else
        rewriter->ok = publish_rewrite(rewriter->spool, &queues, SUBDIR_READY, &batch,
                                       buf_span(&builder.compressed), rewriter->error);
    rewriter->room -= rewriter->ok ? batch.size : 0;
    resending->points += rewriter->ok ? rewriter->count : 0;
    rewriter->text.length = 0;
    rewriter->count = 0;
    batch_builder_free(&builder);
    return rewriter->ok;
}

static bool add_line(const struct line *line, void *context)
{
    struct rewriter *rewriter = context;

    if (rewriter->count++ == 0)
        rewriter->first_timestamp = line->timestamp;
    buf_add_span(&rewriter->text, line->text);
    buf_add_char(&rewriter->text, '\n');
    return rewriter->text.length < BATCH_TEXT_TARGET || queue_text(rewriter);
}

/* A batch keeps its time, so that the queue stays in order. */
static void queue_batch(struct rewriter *rewriter, const struct file_set *set,
                        const struct set_file *file, struct buf *text)
{
    const struct batch *batch = &file->batch.batch;
    struct resending *resending = rewriter->resending;
    enum fetch_result result = file_set_fetch(set, file, text, rewriter->error);

    rewriter->ok = result != FETCH_FAILED;
    if (result != FETCH_OK)
        return;
    /* If the link fails, as when the file has just expired, its lines are written instead. */
    if (time_range_has(file->wanted, file->batch.range.first) &&
        time_range_has(file->wanted, file->batch.range.last) &&
        queue_link(&set->spool, history_path(file->shelf, &file->batch).text, resending->queue,
                   SUBDIR_READY, batch, rewriter->error)) {
        resending->points += batch->points;
        return;
    }
    rewriter->time = batch->time;
    rewriter->in_sequence = batch_is_in_sequence(batch);
    struct span rest = buf_span(text);
    for (struct line line; rewriter->ok && line_next_spooled(&rest, &line);)
        if (time_range_has(file->wanted, line.timestamp))
            add_line(&line, rewriter);
    queue_text(rewriter);
}

static bool may_be_sent(const struct set_file *file)
{
    return set_file_origin(file) != ORIGIN_LOCAL;
}

static bool is_archived(const struct set_file *file)
{
    return file->segment != NULL && may_be_sent(file);
}

/* Sets `room`, and `time` to before all that is queued, though not so early that it soon expires.
 */
static bool survey(struct rewriter *rewriter, const struct file_set *set)
{
    const struct resending *resending = rewriter->resending;
    const int64_t now = clock_wall();
    uint64_t used = 0;
    struct spool_stats stats;
    const bool ok =
        stats_read(&stats, resending->spool_dir, resending->routes, rewriter->error) &&
        sweep_disk_room(&set->spool, resending->limits, &rewriter->room, rewriter->error);

    rewriter->time = now;
    for (size_t i = 0; i < stats.count; i++) {
        const struct queue_totals *waiting = &stats.queues[i].subdirs[SUBDIR_READY];
        used += waiting->bytes + stats.queues[i].subdirs[SUBDIR_QUARANTINE].bytes;
        if (waiting->files > 0 && strcmp(stats.queues[i].name, resending->queue) == 0)
            rewriter->time = waiting->oldest;
    }
    for (size_t i = 0; i < set->count; i++)
        if (set->files[i].segment == NULL)
            rewriter->time = MIN(rewriter->time, set->files[i].batch.batch.time);
    for (size_t i = 0; i < set->archive.count; i++)
        used += (uint64_t)set->archive.items[i].size;
    rewriter->time =
        MAX(rewriter->time - MILLISECOND, now - resending->limits->max_age[STREAM_POINTS] / 2);
    rewriter->room = MIN(rewriter->room, MAX((uint64_t)resending->limits->max_size, used) - used);
    stats_free(&stats);
    return ok;
}

/*
 * The batches come first, since one that the recorder takes meanwhile is then found in the archive.
 * Where the two overlap, the reader's lines are queued instead, as it gives each only once.
 */
bool history_resend(struct resending *resending, struct error *error)
{
    const struct history_range range = {resending->range};
    struct file_set set;
    struct buf text = {0};
    struct rewriter rewriter = {resending, &set.spool, .error = error};

    rewriter.ok = file_set_open(&set, resending->spool_dir, range, error) &&
                  (set.count == 0 || survey(&rewriter, &set));
    const int64_t earliest = rewriter.time;
    for (size_t i = 0; rewriter.ok && !set.may_repeat && i < set.count; i++)
        if (set.files[i].segment == NULL && may_be_sent(&set.files[i]))
            queue_batch(&rewriter, &set, &set.files[i], &text);
    rewriter.time = earliest;
    rewriter.in_sequence = true;
    const struct history_query query = {resending->spool_dir,
                                        range,
                                        .visit = add_line,
                                        .context = &rewriter,
                                        .accept_file = set.may_repeat ? may_be_sent : is_archived,
                                        .on_progress = resending->on_progress};
    bool ok =
        rewriter.ok && (set.count == 0 || history_read(&query, error)) && queue_text(&rewriter);

    if (resending->points > 0 &&
        !fs_sync(&set.spool, queue_subdir_path(resending->queue, SUBDIR_READY).text,
                 FIRST_ERROR(ok, error)))
        ok = ok && error->code == ENOENT;
    buf_free(&rewriter.text);
    buf_free(&text);
    file_set_close(&set);
    return ok;
}
