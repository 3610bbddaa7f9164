#include "send/policy/worklist.h"

enum file_place {
    FILE_WAITING,
    FILE_TAKEN,
    FILE_IN_RETRY_QUEUE,
};

struct worklist_file {
    TAILQ_ENTRY(worklist_file) link;
    struct batch batch;
    enum file_place place;
    struct failure_marks marks;
    bool held;
    struct point_set points; /* from worklist_defer. They stay while the retry job has the file */
    uint64_t listing;        /* the last one that had it */
};

void worklist_init(struct worklist *worklist, bool all_in_sequence)
{
    *worklist = (struct worklist){.all_in_sequence = all_in_sequence};
    TAILQ_INIT(&worklist->retry_queue);
}

static void free_file(void *value)
{
    struct worklist_file *file = value;

    point_set_free(&file->points);
    free(file);
}

void worklist_free(struct worklist *worklist)
{
    worklist_clear_waiting(worklist);
    map_free(&worklist->files, free_file);
}

static struct worklist_file *get_file(struct worklist *worklist, const struct batch *batch)
{
    struct worklist_file *file = map_get(&worklist->files, batch_key(batch));

    if (file == NULL) {
        file = xcalloc(1, sizeof *file);
        *file = (struct worklist_file){.batch = *batch, .marks = {NEVER, NEVER}};
        map_put(&worklist->files, batch_key(batch), file);
    }
    return file;
}

static void set_held(struct worklist *worklist, struct worklist_file *file, bool held,
                     struct point_set points)
{
    worklist->held = worklist->held - file->held + held;
    worklist->held_points = worklist->held_points - file->points.count + points.count;
    point_set_free(&file->points);
    file->held = held;
    file->points = points;
}

/* A file that a listing lacks has expired, or was joined with others. */
static bool keep_if_listed(struct span key, void *value, void *context)
{
    struct worklist *worklist = context;
    struct worklist_file *file = value;

    (void)key;
    if (file->listing == worklist->listings || file->place == FILE_TAKEN)
        return true;
    if (file->place == FILE_IN_RETRY_QUEUE)
        TAILQ_REMOVE(&worklist->retry_queue, file, link);
    set_held(worklist, file, false, (struct point_set){0});
    free_file(file);
    return false;
}

static void add_waiting(struct waiting_files *waiting, const struct batch *batch)
{
    batch_list_add(&waiting->files, batch);
    waiting->size += batch->text_size;
}

void worklist_update(struct worklist *worklist, const struct queue_listing *listing)
{
    worklist_clear_waiting(worklist);
    worklist->points = 0;
    worklist->listings++;
    for (size_t i = 0; i < listing->files.count; i++) {
        const struct batch *batch = &listing->files.items[i];
        struct worklist_file *file = map_get(&worklist->files, batch_key(batch));
        worklist->points += batch->points;
        if (file != NULL)
            file->listing = worklist->listings;
        if (file != NULL && file->place != FILE_WAITING)
            continue;
        if (!worklist->all_in_sequence && !batch_is_in_sequence(batch))
            add_waiting(&worklist->any_order, batch);
        else if (i < listing->gapless)
            add_waiting(&worklist->sequence, batch);
    }
    map_filter(&worklist->files, keep_if_listed, worklist);
}

static void clear(struct waiting_files *waiting)
{
    batch_list_free(&waiting->files);
    *waiting = (struct waiting_files){0};
}

void worklist_clear_waiting(struct worklist *worklist)
{
    clear(&worklist->any_order);
    clear(&worklist->sequence);
}

bool worklist_has_waiting(const struct worklist *worklist)
{
    return worklist_peek(worklist, LANE_OLDEST) != NULL ||
           worklist_peek(worklist, LANE_SEQUENCE) != NULL;
}

const struct batch *worklist_peek(const struct worklist *worklist, enum lane lane)
{
    const struct waiting_files *waiting =
        lane == LANE_SEQUENCE ? &worklist->sequence : &worklist->any_order;

    if (lane == LANE_RETRY)
        return TAILQ_EMPTY(&worklist->retry_queue) ? NULL
                                                   : &TAILQ_FIRST(&worklist->retry_queue)->batch;
    if (waiting->first >= waiting->files.count)
        return NULL;
    return &waiting->files.items[lane == LANE_NEWEST ? waiting->files.count - 1 : waiting->first];
}

void worklist_take(struct worklist *worklist, enum lane lane, struct batch_list *files,
                   struct failure_marks *marks)
{
    struct waiting_files *waiting =
        lane == LANE_SEQUENCE ? &worklist->sequence : &worklist->any_order;
    struct worklist_file *file = get_file(worklist, worklist_peek(worklist, lane));

    file->place = FILE_TAKEN;
    batch_list_add(files, &file->batch);
    marks->first_failure = MIN(marks->first_failure, file->marks.first_failure);
    marks->first_refusal = MIN(marks->first_refusal, file->marks.first_refusal);
    if (lane == LANE_RETRY) {
        TAILQ_REMOVE(&worklist->retry_queue, file, link);
        return;
    }
    waiting->size -= file->batch.text_size;
    if (lane == LANE_NEWEST)
        waiting->files.count--;
    else
        waiting->first++;
}

bool worklist_retry_is_new(const struct worklist *worklist)
{
    return !TAILQ_EMPTY(&worklist->retry_queue) && !TAILQ_FIRST(&worklist->retry_queue)->held;
}

void worklist_forget(struct worklist *worklist, const struct batch *batch)
{
    struct worklist_file *file = map_remove(&worklist->files, batch_key(batch));

    set_held(worklist, file, false, (struct point_set){0});
    free_file(file);
}

void worklist_return(struct worklist *worklist, const struct batch *batch,
                     struct failure_marks marks)
{
    struct worklist_file *file = get_file(worklist, batch);

    file->place = FILE_WAITING;
    file->marks = marks;
    set_held(worklist, file, false, (struct point_set){0});
}

void worklist_defer(struct worklist *worklist, const struct batch *batch,
                    struct failure_marks marks, bool had_turn, struct point_set points)
{
    struct worklist_file *file = get_file(worklist, batch);

    file->place = FILE_IN_RETRY_QUEUE;
    file->marks = marks;
    set_held(worklist, file, had_turn, points);
    if (had_turn)
        TAILQ_INSERT_TAIL(&worklist->retry_queue, file, link);
    else
        TAILQ_INSERT_HEAD(&worklist->retry_queue, file, link);
}

struct point_search {
    const struct batch *before;
    struct point_set found;
};

static bool add_points_if_older(struct span key, void *value, void *context)
{
    const struct worklist_file *file = value;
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

struct point_set worklist_points_before(struct worklist *worklist, const struct batch *batch)
{
    struct point_search search = {batch};

    if (worklist->held_points > 0)
        map_filter(&worklist->files, add_points_if_older, &search);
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
