#include "collectors/linux/events/cursor.h"

#include "base/io/statefile.h"
#include "base/log.h"
#include "spool/fs_ops.h"

#define FILE_NAME "kernellog"
#define NEW_FILE_NAME "kernellog.new"
#define FORMAT_KIND "kernellog"
#define FILE_SIZE_LIMIT (64 * MIB)
#define TOPIC "cursor"

/* How long a collector that stops waits for each save. */
#define SAVE_WAIT (2 * SECOND)

enum {
    FORMAT_VERSION = 1
};

struct cursor_save {
    char *spool_dir;
    struct buf text;
    bool ok;
    struct error error;
};

bool log_cursor_load(const struct log_cursor *cursor, struct buf *text)
{
    struct spool spool;
    struct buf contents = {0};
    struct error error;
    bool ok = spool_open(&spool, cursor->spool_dir, SPOOL_EXISTING, &error) &&
              fs_read(&spool, FILE_NAME, FILE_SIZE_LIMIT, &contents, &error);
    struct span body = buf_span(&contents);

    ok = ok && statefile_decode(&body, FORMAT_KIND, FORMAT_VERSION, &error);
    if (ok)
        buf_add_span(text, body);
    else if (error.code != ENOENT)
        log_warning("cannot continue from %s/" FILE_NAME ", so messages may be repeated: %s",
                    cursor->spool_dir, error.text);
    spool_close(&spool);
    buf_free(&contents);
    return ok;
}

static void run_save(void *job)
{
    struct cursor_save *save = job;
    struct spool spool;
    struct buf contents = {0};

    statefile_encode(&contents, FORMAT_KIND, FORMAT_VERSION, buf_span(&save->text));
    save->ok = spool_open(&spool, save->spool_dir, SPOOL_CREATE, &save->error) &&
               fs_write(&spool, NEW_FILE_NAME, buf_span(&contents), &save->error) &&
               fs_rename(&spool, NEW_FILE_NAME, FILE_NAME, &save->error);
    spool_close(&spool);
    buf_free(&contents);
}

static void free_save(void *job)
{
    struct cursor_save *save = job;

    buf_free(&save->text);
    free(save->spool_dir);
    free(save);
}

static void move_text(struct buf *from, struct buf *to)
{
    buf_free(to);
    *to = *from;
    *from = (struct buf){0};
}

/* Takes the result of the save that runs, if it ends by monotonic time `deadline`. */
static void collect_save(struct log_cursor *cursor, int64_t deadline)
{
    struct cursor_save *save =
        cursor->save.thread != NULL ? blocking_call_wait(&cursor->save, deadline) : NULL;

    if (save == NULL)
        return;
    if (save->ok)
        status_clear(cursor->status, TOPIC);
    else
        status_alert(cursor->status, TOPIC, "a restart would repeat messages: %s",
                     save->error.text);
    if (!save->ok && cursor->committed.length == 0)
        move_text(&save->text, &cursor->committed);
    free_save(save);
}

static void start_save(struct log_cursor *cursor)
{
    collect_save(cursor, 0);
    if (cursor->save.thread != NULL || cursor->committed.length == 0)
        return;
    struct cursor_save *save = xcalloc(1, sizeof *save);
    save->spool_dir = xstrdup(cursor->spool_dir);
    buf_add_span(&save->text, buf_span(&cursor->committed));
    /* Without a thread, the text waits for the next sample. */
    if (blocking_call_start(&cursor->save, save, run_save, free_save))
        buf_free(&cursor->committed);
}

static void on_committed(bool safe, void *owner)
{
    struct log_cursor *cursor = owner;

    if (safe)
        move_text(&cursor->committing, &cursor->committed);
    else if (cursor->wanted.length == 0)
        move_text(&cursor->committing, &cursor->wanted);
    buf_free(&cursor->committing);
    cursor->is_answered = true;
    start_save(cursor);
}

void log_cursor_set(struct log_cursor *cursor, struct span text)
{
    cursor->wanted.length = 0;
    buf_add_span(&cursor->wanted, text);
}

void log_cursor_advance(struct log_cursor *cursor)
{
    start_save(cursor);
    if (cursor->committing.length > 0 || cursor->wanted.length == 0)
        return;
    move_text(&cursor->wanted, &cursor->committing);
    cursor->is_answered = false;
    cursor->sink->commit(cursor->sink, on_committed, cursor);
}

static void wait_for_commit(struct log_cursor *cursor)
{
    if (cursor->committing.length > 0)
        loop_run_until(&cursor->is_answered);
    collect_save(cursor, clock_mono() + SAVE_WAIT);
}

void log_cursor_finish(struct log_cursor *cursor)
{
    wait_for_commit(cursor);
    log_cursor_advance(cursor);
    wait_for_commit(cursor);
    start_save(cursor);
    collect_save(cursor, clock_mono() + SAVE_WAIT);
    blocking_call_abandon(&cursor->save);
    buf_free(&cursor->wanted);
    buf_free(&cursor->committed);
}
