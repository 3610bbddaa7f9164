#include "archive/recording.h"

#include "archive/draft.h"
#include "base/log.h"
#include "spool/filelock.h"

/* Readers must inflate whatever is not recorded yet, so this is not longer. */
#define PERIOD MINUTE

/* Batches that each hold a line or two must not pile up, since each takes a block and an inode. */
enum {
    BATCH_LIMIT = 2048
};

void recording_init(struct recording *recording, const struct spool_limits *limits,
                    const struct strlist *measurements, _Atomic int64_t *heartbeat)
{
    *recording = (struct recording){.merger = {limits, heartbeat}, .may_merge = true};
    for (enum batch_origin origin = 0; origin < ORIGIN_COUNT; origin++) {
        recording->intakes[origin].measurements = measurements;
        recording->published[origin] = NO_TIME;
    }
}

int64_t recording_period(const struct spool_limits *limits)
{
    return MIN(PERIOD, limits->history_age);
}

static void forget_taken(struct recording *recording)
{
    for (enum batch_origin origin = 0; origin < ORIGIN_COUNT; origin++) {
        intake_clear(&recording->intakes[origin]);
        recording->published[origin] = NO_TIME;
    }
    history_list_free(&recording->taken);
    map_free(&recording->taken_keys, NULL);
}

static bool is_full(const struct recording *recording)
{
    bool full = recording->taken.count >= BATCH_LIMIT;

    for (enum batch_origin origin = 0; origin < ORIGIN_COUNT; origin++)
        full = full || intake_is_full(&recording->intakes[origin]);
    return full;
}

static bool read_last_numbers(const struct spool *spool, int64_t numbers[ORIGIN_COUNT],
                              struct error *error)
{
    struct archive_list list = {0};
    const bool ok = archive_list(spool, &list, error);

    memset(numbers, 0, ORIGIN_COUNT * sizeof *numbers);
    for (size_t i = 0; i < list.count; i++)
        numbers[list.items[i].origin] =
            MAX(numbers[list.items[i].origin], list.items[i].last_number);
    archive_list_free(&list);
    return ok;
}

/* A batch that cannot be read holds up no other, and is tried again at the next step. */
static void take_batch(struct recording *recording, const struct spool *spool,
                       const struct history_file *file, struct buf *text)
{
    const enum batch_origin origin = batch_origin(&file->batch);
    struct history_list *taken = &recording->taken;
    struct error error;

    text->length = 0;
    const enum fetch_result result = history_fetch(spool, SHELF_INBOX, file, text, &error);
    if (result == FETCH_FAILED)
        recording->unreadable = error;
    if (result == FETCH_GONE || result == FETCH_FAILED)
        return;
    if (result == FETCH_DAMAGED)
        log_warning("%s is damaged, and is left out of the archive: %s",
                    history_path(SHELF_INBOX, file).text, error.text);
    intake_add(&recording->intakes[origin], buf_span(text));
    recording->published[origin] = time_range_union(
        recording->published[origin],
        (struct time_range){file->batch.time, MAX(file->newest, file->batch.time)});
    taken->items = xgrow(taken->items, taken->count, &taken->capacity, sizeof *file);
    taken->items[taken->count++] = *file;
    map_put(&recording->taken_keys, batch_key(&file->batch), recording);
    *recording->merger.heartbeat = clock_mono();
}

static bool take_batches(struct recording *recording, const struct spool *spool,
                         struct error *error)
{
    struct history_list inbox = {0};
    struct buf text = {0};
    bool ok = history_list(spool, SHELF_INBOX, &inbox, error);

    if (ok && inbox.count > 0 && recording->taken.count == 0) {
        recording->taken_since = clock_mono();
        ok = read_last_numbers(spool, recording->last_numbers, error);
    }
    recording->waiting = 0;
    recording->unreadable.text[0] = '\0';
    for (size_t i = 0; ok && i < inbox.count; i++) {
        const struct span key = batch_key(&inbox.items[i].batch);
        if (map_get(&recording->taken_keys, key) != NULL ||
            (recording->admitted != NULL && map_get(recording->admitted, key) == NULL))
            continue;
        if (is_full(recording))
            recording->waiting++;
        else
            take_batch(recording, spool, &inbox.items[i], &text);
    }
    buf_free(&text);
    history_list_free(&inbox);
    return ok;
}

static bool write_origin(struct recording *recording, struct archive_change *change,
                         struct archive_file file, struct error *error)
{
    struct segment_draft drafts[TIER_COUNT];
    struct segment_writer *writers[TIER_COUNT] = {0};
    bool ok = true;

    for (enum tier tier = 0; ok && tier < TIER_COUNT; tier++) {
        if (recording->merger.limits->archive_age[tier] > 0) {
            ok = draft_begin(&drafts[tier], change, tier, error);
            writers[tier] = &drafts[tier].writer;
        }
    }
    if (ok)
        intake_write(&recording->intakes[file.origin], writers, file.first_number);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        if (writers[tier] != NULL) {
            ok = ok && draft_finish(&drafts[tier], file, error);
            draft_free(&drafts[tier]);
        }
        *recording->merger.heartbeat = clock_mono();
    }
    return ok;
}

static bool write_taken(struct recording *recording, const struct spool *spool, struct error *error)
{
    struct archive_change change = {spool};
    int64_t last_numbers[ORIGIN_COUNT];
    bool is_partial = false;
    bool ok = read_last_numbers(spool, last_numbers, error);

    for (enum batch_origin origin = 0; origin < ORIGIN_COUNT; origin++) {
        /* A command that began before the agent did has recorded some of the same batches. */
        if (ok && last_numbers[origin] > recording->last_numbers[origin])
            return true;
        is_partial = is_partial || recording->intakes[origin].has_skipped;
    }
    for (enum batch_origin origin = 0; ok && origin < ORIGIN_COUNT; origin++) {
        const struct archive_file file = {.origin = origin,
                                          .first_number = last_numbers[origin] + 1,
                                          .last_number = last_numbers[origin] + 1,
                                          .published = recording->published[origin],
                                          .is_partial = is_partial};
        if (recording->intakes[origin].row_size > 0)
            ok = write_origin(recording, &change, file, error);
    }
    for (size_t i = 0; i < recording->taken.count; i++)
        archive_change_remove(&change, history_path(SHELF_INBOX, &recording->taken.items[i]).text);
    ok = ok && archive_change_commit(&change, error);
    archive_change_free(&change);
    return ok;
}

static bool step(struct recording *recording, const struct spool *spool, enum recording_pace pace,
                 struct error *error)
{
    if (!recording->is_recovered && !archive_recover(spool, error))
        return false;
    recording->is_recovered = true;
    if (recording->may_merge && pace == RECORD_WHEN_DUE) {
        recording->has_more = true;
        return merge_next(&recording->merger, spool, &recording->may_merge, error);
    }
    if (!take_batches(recording, spool, error))
        return false;
    const bool is_due =
        pace == RECORD_NOW || is_full(recording) ||
        clock_mono() - recording->taken_since >= recording_period(recording->merger.limits);
    if (recording->taken.count == 0 || !is_due)
        return true;
    const bool ok = write_taken(recording, spool, error);
    forget_taken(recording);
    recording->may_merge = true;
    recording->has_more = true;
    return ok;
}

bool recording_step(struct recording *recording, const struct spool *spool,
                    enum recording_pace pace, struct error *error)
{
    struct filelocks locks;

    recording->has_more = false;
    const bool ok =
        filelocks_open(&locks, spool, error) &&
        (!filelocks_try(&locks, ARCHIVE_LOCK, 0) || step(recording, spool, pace, error));
    filelocks_close(&locks);
    /* Merging waits for the next success, so that a merge which keeps failing holds nothing up. */
    if (!ok) {
        forget_taken(recording);
        recording->is_recovered = recording->may_merge = recording->has_more = false;
    }
    return ok;
}

void recording_free(struct recording *recording)
{
    forget_taken(recording);
    strlist_free(&recording->merger.left_alone);
    strlist_free(&recording->merger.damage);
}
