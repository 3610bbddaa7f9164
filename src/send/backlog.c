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
    struct point_set points; /* from backlog_defer. They stay while the retry job has the file */
    uint64_t listing;        /* the last one that had it */
};

void backlog_init(struct backlog *backlog, bool all_in_sequence)
{
    *backlog = (struct backlog){.all_in_sequence = all_in_sequence};
    TAILQ_INIT(&backlog->retry_queue);
}

static void free_file(void *value)
{
    struct backlog_file *file = value;

    point_set_free(&file->points);
    free(file);
}

void backlog_free(struct backlog *backlog)
{
    backlog_clear_waiting(backlog);
    map_free(&backlog->files, free_file);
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

static void set_held(struct backlog *backlog, struct backlog_file *file, bool held,
                     struct point_set points)
{
    backlog->held = backlog->held - file->held + held;
    backlog->held_points = backlog->held_points - file->points.count + points.count;
    point_set_free(&file->points);
    file->held = held;
    file->points = points;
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
    set_held(backlog, file, false, (struct point_set){0});
    free_file(file);
    return false;
}

static void add_waiting(struct waiting_files *waiting, const struct batch *batch)
{
    batch_list_add(&waiting->files, batch);
    waiting->size += batch->text_size;
}

void backlog_update(struct backlog *backlog, const struct queue_listing *listing)
{
    backlog_clear_waiting(backlog);
    backlog->points = 0;
    backlog->listings++;
    for (size_t i = 0; i < listing->files.count; i++) {
        const struct batch *batch = &listing->files.items[i];
        struct backlog_file *file = map_get(&backlog->files, batch_key(batch));
        backlog->points += batch->points;
        if (file != NULL)
            file->listing = backlog->listings;
        if (file != NULL && file->place != FILE_WAITING)
            continue;
        if (!backlog->all_in_sequence && !batch_is_in_sequence(batch))
            add_waiting(&backlog->any_order, batch);
        else if (i < listing->gapless)
            add_waiting(&backlog->sequence, batch);
    }
    map_filter(&backlog->files, keep_if_listed, backlog);
}

static void clear(struct waiting_files *waiting)
{
    batch_list_free(&waiting->files);
    *waiting = (struct waiting_files){0};
}

void backlog_clear_waiting(struct backlog *backlog)
{
    clear(&backlog->any_order);
    clear(&backlog->sequence);
}

bool backlog_has_waiting(const struct backlog *backlog)
{
    return backlog_peek(backlog, LANE_OLDEST) != NULL ||
           backlog_peek(backlog, LANE_SEQUENCE) != NULL;
}

const struct batch *backlog_peek(const struct backlog *backlog, enum lane lane)
{
    const struct waiting_files *waiting =
        lane == LANE_SEQUENCE ? &backlog->sequence : &backlog->any_order;

    if (lane == LANE_RETRY)
        return TAILQ_EMPTY(&backlog->retry_queue) ? NULL
                                                  : &TAILQ_FIRST(&backlog->retry_queue)->batch;
    if (waiting->first >= waiting->files.count)
        return NULL;
    return &waiting->files.items[lane == LANE_NEWEST ? waiting->files.count - 1 : waiting->first];
}

void backlog_take(struct backlog *backlog, enum lane lane, struct batch_list *files,
                  struct failure_marks *marks)
{
    struct waiting_files *waiting =
        lane == LANE_SEQUENCE ? &backlog->sequence : &backlog->any_order;
    struct backlog_file *file = get_file(backlog, backlog_peek(backlog, lane));

    file->place = FILE_TAKEN;
    batch_list_add(files, &file->batch);
    marks->first_failure = MIN(marks->first_failure, file->marks.first_failure);
    marks->first_refusal = MIN(marks->first_refusal, file->marks.first_refusal);
    if (lane == LANE_RETRY) {
        TAILQ_REMOVE(&backlog->retry_queue, file, link);
        return;
    }
    waiting->size -= file->batch.text_size;
    if (lane == LANE_NEWEST)
        waiting->files.count--;
    else
        waiting->first++;
}

bool backlog_retry_is_new(const struct backlog *backlog)
{
    return !TAILQ_EMPTY(&backlog->retry_queue) && !TAILQ_FIRST(&backlog->retry_queue)->held;
}

void backlog_forget(struct backlog *backlog, const struct batch *batch)
{
    struct backlog_file *file = map_remove(&backlog->files, batch_key(batch));

    set_held(backlog, file, false, (struct point_set){0});
    free_file(file);
}

void backlog_return(struct backlog *backlog, const struct batch *batch, struct failure_marks marks)
{
    struct backlog_file *file = get_file(backlog, batch);

    file->place = FILE_WAITING;
    file->marks = marks;
    set_held(backlog, file, false, (struct point_set){0});
}

void backlog_defer(struct backlog *backlog, const struct batch *batch, struct failure_marks marks,
                   bool had_turn, struct point_set points)
{
    struct backlog_file *file = get_file(backlog, batch);

    file->place = FILE_IN_RETRY_QUEUE;
    file->marks = marks;
    set_held(backlog, file, had_turn, points);
    if (had_turn)
        TAILQ_INSERT_TAIL(&backlog->retry_queue, file, link);
    else
        TAILQ_INSERT_HEAD(&backlog->retry_queue, file, link);
}

struct point_search {
    const struct batch *before;
    struct point_set found;
};

static bool add_points_if_older(struct span key, void *value, void *context)
{
    const struct backlog_file *file = value;
    struct point_search *search = context;

    (void)key;
    for (size_t i = 0; file->batch.time < search->before->time && i < file->points.count; i++)
        point_set_add(&search->found, file->points.hashes[i]);
    return true;
}

static int compare_hashes(const void *left, const void *right)
{
    const uint64_t one = *(const uint64_t *)left;
    const uint64_t other = *(const uint64_t *)right;

    return (one > other) - (one < other);
}

struct point_set backlog_points_before(struct backlog *backlog, const struct batch *batch)
{
    struct point_search search = {batch};

    if (backlog->held_points > 0)
        map_filter(&backlog->files, add_points_if_older, &search);
    if (search.found.count > 1)
        qsort(search.found.hashes, search.found.count, sizeof(uint64_t), compare_hashes);
    return search.found;
}

void point_set_add(struct point_set *set, uint64_t hash)
{
    set->hashes = xgrow(set->hashes, set->count, &set->capacity, sizeof hash);
    set->hashes[set->count++] = hash;
}

bool point_set_has(const struct point_set *set, uint64_t hash)
{
    return set->count > 0 &&
           bsearch(&hash, set->hashes, set->count, sizeof hash, compare_hashes) != NULL;
}

void point_set_free(struct point_set *set)
{
    free(set->hashes);
    *set = (struct point_set){0};
}
