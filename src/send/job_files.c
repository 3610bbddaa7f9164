#include "send/job_files.h"

#include "base/gzip.h"
#include "base/loop.h"
#include "line/parse.h"
#include "spool/publish.h"
#include "spool/quarantine.h"

/* Well below a file that the janitor has joined and recompressed, of which a backlog is made. */
#define LARGE_FILE (32 * KIB)

static bool open_spool(struct job_files *files)
{
    files->open = true;
    files->locks.fd = -1;
    return spool_open(&files->spool, files->accounting->spool_dir, SPOOL_EXISTING, &files->error) &&
           filelocks_open(&files->locks, &files->spool, &files->error);
}

static enum fetch_result quarantine_file(struct job_files *files, const struct batch *batch,
                                         const char *damage)
{
    char *why = xformat("%s is damaged: %s", batch_name(batch).text, damage);
    const bool ok =
        quarantine_damaged(&files->spool, files->accounting->queue, batch, why, &files->error);

    if (ok)
        accounting_quarantined(files->accounting, why);
    free(why);
    return ok ? FETCH_DAMAGED : FETCH_FAILED;
}

/* Adds an intact file to the forms that are wanted. False if it does not inflate. */
static bool add_contents(struct job_files *files, const struct batch *batch, struct span stored,
                         bool wants_gzip, struct job_contents *contents)
{
    const size_t start = files->text.length;
    uint64_t points = batch->points;

    if ((files->has_text && !gzip_inflate(stored, batch->text_size, &files->text)) ||
        (wants_gzip && !batch_builder_join(&files->joined, batch, stored))) {
        files->text.length = start;
        return false;
    }
    if (endpoint_filters(files->endpoint))
        points = endpoint_filter_lines(files->endpoint, files->filter, &files->text, start,
                                       &files->originals);
    files->filtered += batch->points - MIN(points, batch->points);
    contents->points += points;
    contents->size += files->has_text ? files->text.length - start : batch->text_size;
    batch_list_add(&contents->files, batch);
    return true;
}

/* A file that another process has locked counts as gone. */
static enum fetch_result read_file(struct job_files *files, const struct batch *batch,
                                   bool wants_gzip, struct buf *stored,
                                   struct job_contents *contents)
{
    const char *queue = files->accounting->queue;

    if (!filelocks_try(&files->locks, queue, batch->id))
        return FETCH_GONE;
    stored->length = 0;
    const enum fetch_result result =
        queue_fetch(&files->spool, queue_batch_path(queue, SUBDIR_READY, batch).text, batch, stored,
                    &files->error);
    if (result == FETCH_DAMAGED)
        return quarantine_file(files, batch, files->error.text);
    if (result == FETCH_OK && !add_contents(files, batch, buf_span(stored), wants_gzip, contents))
        return quarantine_file(files, batch, "it does not inflate");
    return result;
}

void job_files_read(struct job_files *files, const struct job *job, bool wants_text,
                    struct job_contents *contents)
{
    const struct endpoint *endpoint = files->endpoint;
    const bool wants_gzip =
        !job->by_lines && !endpoint_filters(endpoint) && endpoint->compression == COMPRESSION_GZIP;
    struct buf stored = {0};
    bool ok = files->open || open_spool(files);

    *contents = (struct job_contents){0};
    batch_builder_free(&files->joined);
    files->text.length = 0;
    files->originals.length = 0;
    files->filtered = 0;
    files->has_text = wants_text || !wants_gzip;
    for (size_t i = 0; ok && i < job->files.count; i++) {
        const enum fetch_result result =
            read_file(files, &job->files.items[i], wants_gzip, &stored, contents);
        ok = result != FETCH_FAILED;
        /* Its lines may be in a joined file now, which must go before the files that follow. */
        if (result == FETCH_GONE && endpoint->order == ORDER_OLDEST)
            break;
    }
    contents->text = buf_span(&files->text);
    contents->error = ok ? NULL : files->error.text;
    buf_free(&stored);
}

/* Like bisect_add_lines, but with each line as it was before the filters. */
static size_t add_originals(const struct job_files *files, const struct bisection *bisection,
                            enum line_fate fate, struct buf *out)
{
    struct span rest = buf_span(&files->originals);
    struct span line;
    size_t count = 0;

    for (size_t i = 0; i < bisection->line_count && line_next(&rest, &line); i++) {
        if (bisect_fate(bisection, i) == fate) {
            buf_add_span(out, line);
            count++;
        }
    }
    return count;
}

/* Lines go back to the spool as they came from it, or the filters would apply to them twice. */
static void collect_lines(const struct job_files *files, const struct job *job, enum line_fate fate,
                          struct batch_builder *builder)
{
    struct buf text = {0};
    const size_t points = files->filter != NULL ? add_originals(files, &job->bisection, fate, &text)
                                                : bisect_add_lines(&job->bisection, fate, &text);

    batch_builder_add(builder, buf_span(&text), points);
    buf_free(&text);
}

static bool quarantine_lines(struct job_files *files, const struct job *job)
{
    struct batch_builder lines = {0};
    struct buf why = {0};

    collect_lines(files, job, FATE_QUARANTINE, &lines);
    strlist_join(&job->outcome.refusals, "; ", &why);
    const bool ok = quarantine_refused(&files->spool, files->accounting->queue, &lines,
                                       job->files.items[0].time, buf_text(&why), &files->error);
    if (ok)
        accounting_quarantined(files->accounting, buf_text(&why));
    buf_free(&why);
    batch_builder_free(&lines);
    return ok;
}

/* The new file has the time of the oldest, so it keeps its place in the queue and its expiry. */
static bool write_leftover(struct job_files *files, const struct job *job, struct batch *leftover)
{
    struct batch_builder lines = {0};
    struct strlist queues = {0};
    bool ok = true;

    collect_lines(files, job, FATE_PENDING, &lines);
    strlist_add(&queues, files->accounting->queue);
    if (lines.points > 0) {
        *leftover = batch_builder_finish(&lines, job->files.items[0].time);
        ok = publish_rewrite(&files->spool, &queues, SUBDIR_READY, leftover,
                             buf_span(&lines.compressed), &files->error);
    }
    strlist_free(&queues);
    batch_builder_free(&lines);
    return ok;
}

/*
 * Freeing a large file's blocks can take longer than sending it. That happens at its last close, so
 * it is held open across the removal, and closed on another thread during the next request.
 */
static bool remove_file(struct job_files *files, const struct batch *batch, bool draining)
{
    const char *queue = files->accounting->queue;
    int held = -1;

    if (draining && batch->size >= LARGE_FILE)
        held = fs_open(&files->spool, queue_batch_path(queue, SUBDIR_READY, batch).text, O_RDONLY,
                       &files->error);
    const bool ok = queue_remove(&files->spool, queue, SUBDIR_READY, batch, &files->error);
    if (held >= 0)
        loop_close_file(held);
    return ok;
}

bool job_files_replace(struct job_files *files, const struct job *job, bool draining,
                       struct batch *leftover)
{
    struct ledger_edit edit;
    uint64_t sent = job->outcome.sent;
    bool ok = true;

    *leftover = (struct batch){0};
    if (job->files.count == 0)
        return true;
    if (job->outcome.lost[LOSS_REFUSED] > 0 && !quarantine_lines(files, job))
        return false;
    if (!write_leftover(files, job, leftover))
        return false;

    accounting_begin_job(files->accounting, &edit, &files->spool, &job->outcome,
                         job->files.items[0].time);
    for (size_t i = 0; i < job->files.count; i++) {
        const struct batch *batch = &job->files.items[i];
        ok = ok && remove_file(files, batch, draining);
        /* A file that stays is sent again, and is counted then. */
        if (!ok)
            sent -= MIN(sent, batch->points);
    }
    accounting_end_job(files->accounting, &edit, sent, ok ? files->filtered : 0);
    return ok;
}

void job_files_close(struct job_files *files)
{
    if (files->open) {
        filelocks_close(&files->locks);
        spool_close(&files->spool);
    }
    files->open = false;
    batch_builder_free(&files->joined);
    buf_free(&files->originals);
    buf_free(&files->text);
}
