#include "send/backlog.h"

enum file_place {
    FILE_WAITING,
    FILE_TAKEN,
    FILE_IN_RETRY_QUEUE,
};

struct backlog_file {
    TAILQ_ENTRY(backlog_file) link;
    struct batch batch;
    enum file_place place;
    struct failure_marks marks;
    bool held;
    uint64_t listing; /* the last one that had it */
};

void backlog_init(struct backlog *backlog)
{
    *backlog = (struct backlog){0};
    TAILQ_INIT(&backlog->retry_queue);
}

void backlog_free(struct backlog *backlog)
{
    batch_list_free(&backlog->waiting);
    map_free(&backlog->files, free);
}

static struct backlog_file *get_file(struct backlog *backlog, const struct batch *batch)
{
    struct backlog_file *file = map_get(&backlog->files, batch_key(batch));

    if (file == NULL) {
        file = xcalloc(1, sizeof *file);
        *file = (struct backlog_file){.batch = *batch, .marks = {NEVER, NEVER}};
        map_put(&backlog->files, batch_key(batch), file);
    }
    return file;
}

static void set_held(struct backlog *backlog, struct backlog_file *file, bool held)
{
    backlog->held = backlog->held - file->held + held;
    file->held = held;
}

/* A file that a listing lacks has expired, or was joined with others. */
static bool keep_if_listed(struct span key, void *value, void *context)
{
    struct backlog *backlog = context;
    struct backlog_file *file = value;

    (void)key;
    if (file->listing == backlog->listings || file->place == FILE_TAKEN)
        return true;
    if (file->place == FILE_IN_RETRY_QUEUE)
        TAILQ_REMOVE(&backlog->retry_queue, file, link);
    set_held(backlog, file, false);
    free(file);
    return false;
}

void backlog_update(struct backlog *backlog, struct batch_list *listing)
{
    backlog_clear_waiting(backlog);
    backlog->points = 0;
    backlog->listings++;
    for (size_t i = 0; i < listing->count; i++) {
        const struct batch *batch = &listing->items[i];
        struct backlog_file *file = map_get(&backlog->files, batch_key(batch));
        backlog->points += batch->points;
        if (file != NULL)
            file->listing = backlog->listings;
        if (file == NULL || file->place == FILE_WAITING) {
            listing->items[backlog->waiting.count++] = *batch;
            backlog->waiting_size += batch->text_size;
        }
    }
    backlog->waiting.items = listing->items;
    *listing = (struct batch_list){0};
    map_filter(&backlog->files, keep_if_listed, backlog);
}

void backlog_clear_waiting(struct backlog *backlog)
{
    batch_list_free(&backlog->waiting);
    backlog->first = 0;
    backlog->waiting_size = 0;
}

const struct batch *backlog_peek(const struct backlog *backlog, enum backlog_end end)
{
    if (backlog->first >= backlog->waiting.count)
        return NULL;
    return &backlog->waiting.items[end == END_OLDEST ? backlog->first : backlog->waiting.count - 1];
}

static void take_file(struct backlog_file *file, struct batch_list *files,
                      struct failure_marks *marks)
{
    file->place = FILE_TAKEN;
    batch_list_add(files, &file->batch);
    marks->first_failure = MIN(marks->first_failure, file->marks.first_failure);
    marks->first_refusal = MIN(marks->first_refusal, file->marks.first_refusal);
}

void backlog_take(struct backlog *backlog, enum backlog_end end, struct batch_list *files,
                  struct failure_marks *marks)
{
    const struct batch *batch = backlog_peek(backlog, end);

    take_file(get_file(backlog, batch), files, marks);
    backlog->waiting_size -= batch->text_size;
    if (end == END_OLDEST)
        backlog->first++;
    else
        backlog->waiting.count--;
}

bool backlog_has_retry(const struct backlog *backlog)
{
    return !TAILQ_EMPTY(&backlog->retry_queue);
}

bool backlog_retry_is_new(const struct backlog *backlog)
{
    return backlog_has_retry(backlog) && !TAILQ_FIRST(&backlog->retry_queue)->held;
}

void backlog_take_retry(struct backlog *backlog, struct batch_list *files,
                        struct failure_marks *marks)
{
    struct backlog_file *file = TAILQ_FIRST(&backlog->retry_queue);

    TAILQ_REMOVE(&backlog->retry_queue, file, link);
    take_file(file, files, marks);
}

void backlog_forget(struct backlog *backlog, const struct batch *batch)
{
    struct backlog_file *file = map_remove(&backlog->files, batch_key(batch));

    set_held(backlog, file, false);
    free(file);
}

void backlog_return(struct backlog *backlog, const struct batch *batch, struct failure_marks marks)
{
    struct backlog_file *file = get_file(backlog, batch);

    file->place = FILE_WAITING;
    file->marks = marks;
    set_held(backlog, file, false);
}

void backlog_defer(struct backlog *backlog, const struct batch *batch, struct failure_marks marks,
                   bool had_turn)
{
    struct backlog_file *file = get_file(backlog, batch);

    file->place = FILE_IN_RETRY_QUEUE;
    file->marks = marks;
    set_held(backlog, file, had_turn);
    if (had_turn)
        TAILQ_INSERT_TAIL(&backlog->retry_queue, file, link);
    else
        TAILQ_INSERT_HEAD(&backlog->retry_queue, file, link);
}
