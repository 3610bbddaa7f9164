#include "archive/merge.h"

#include "archive/draft.h"
#include "base/containers/heap.h"
#include "spool/sweep/trim.h"

/* A file expires and is evicted whole, so it covers a small part of each limit. */
enum {
    FILES_PER_MERGE = 12,
    SHARE_OF_AGE = 24,
    SHARE_OF_SIZE = 32,
    SHARE_OF_RECENT = 4, /* of what a full disk keeps */
};
#define SIZE_LIMIT (32 * MIB)

/* The indexes of all of a merge's files are in memory. */
#define INDEX_ALLOWANCE (64 * MIB)

/* Neighbouring files of one origin and tier. */
struct merge_run {
    const struct archive_file *files;
    size_t count;
};

static bool follows(const struct archive_merger *merger, const struct archive_file *file)
{
    return file->origin == file[-1].origin && file->tier == file[-1].tier &&
           file->first_number == file[-1].last_number + 1 &&
           !strlist_has(&merger->left_alone, archive_path(file).text);
}

/* The run that starts at `first`. `*is_due` is false if it may still grow. */
static struct merge_run find_run(const struct archive_merger *merger,
                                 const struct archive_list *list, size_t first, uint64_t size_limit,
                                 bool *is_due)
{
    struct merge_run run = {&list->items[first], 1};
    const int64_t span_limit = merger->limits->archive_age[run.files->tier] / SHARE_OF_AGE;
    struct time_range published = run.files->published;
    uint64_t size = (uint64_t)run.files->size;

    *is_due = true;
    for (; run.count < FILES_PER_MERGE; run.count++) {
        const struct archive_file *next = &run.files[run.count];
        if (first + run.count == list->count || next->origin != run.files->origin ||
            next->tier != run.files->tier || next->merges < run.files->merges) {
            *is_due = false;
            break;
        }
        published = time_range_union(published, next->published);
        size += (uint64_t)next->size;
        if (!follows(merger, next) || next->merges > run.files->merges || size > size_limit ||
            published.last - published.first > span_limit)
            break;
    }
    return run;
}

/* A series in one of the files. */
struct series_part {
    const struct segment_series *series;
    size_t file;
    struct series_part *next; /* in a later file */
    struct series_part *last; /* of the chain, if this is its first */
};

struct merge_job {
    struct archive_merger *merger;
    struct merge_run run;
    struct shape_table shapes;
    struct segment segments[FILES_PER_MERGE];
    struct segment_draft draft;
    struct heap heap; /* of struct block_rows */
    bool is_abandoned;
};

static void leave_alone(struct merge_job *merge, size_t file, const struct error *damage)
{
    const struct spool_path path = archive_path(&merge->run.files[file]);

    strlist_add(&merge->merger->left_alone, path.text);
    if (damage != NULL)
        strlist_format(&merge->merger->damage, "%s is damaged: %s", path.text, damage->text);
    merge->is_abandoned = true;
}

/* Opens as many of the run's files as memory allows, and shortens it to those. */
static void open_files(struct merge_job *merge, const struct spool *spool)
{
    size_t index_size = 0;
    size_t opened = 0;
    struct error error;

    while (opened < merge->run.count && !merge->is_abandoned && index_size < INDEX_ALLOWANCE) {
        struct segment *segment = &merge->segments[opened];
        const enum fetch_result result =
            segment_open(segment, spool, &merge->run.files[opened], &merge->shapes, &error);
        if (result != FETCH_OK)
            leave_alone(merge, opened, result == FETCH_GONE ? NULL : &error);
        index_size += segment->index.length;
        opened++;
    }
    merge->run.count = opened;
    if (opened == 1 && !merge->is_abandoned)
        leave_alone(merge, 0, NULL);
}

/* Of two rows with one time, that of the earlier file comes first, so that the last write wins. */
static void merge_series(struct merge_job *merge, const struct series_part *first)
{
    struct heap *heap = &merge->heap;
    struct error error;

    for (const struct series_part *part = first; part != NULL; part = part->next)
        for (size_t i = 0; i < part->series->count; i++)
            heap_add(heap, block_rows_entry(block_rows_new(&merge->segments[part->file],
                                                           &part->series->blocks[i]),
                                            (int64_t)part->file));
    while (heap->count > 0) {
        struct heap_entry *entry = &heap->entries[0];
        struct block_rows *rows = entry->item;
        if (rows->is_open)
            segment_add(&merge->draft.writer, block_read_values(&rows->cursor));
        if (!merge->is_abandoned && block_rows_next(rows, &error)) {
            *entry = block_rows_entry(rows, entry->keys[1]);
            heap_settle_first(heap);
            continue;
        }
        if (rows->is_damaged)
            leave_alone(merge, (size_t)entry->keys[1], &error);
        block_rows_free(rows);
        heap_remove_first(heap);
    }
    segment_end_series(&merge->draft.writer, first->series->key);
    *merge->merger->heartbeat = clock_mono();
}

static void merge_all_series(struct merge_job *merge)
{
    struct map firsts = {0};
    size_t count = 0;

    for (size_t file = 0; file < merge->run.count; file++)
        count += merge->segments[file].series_count;
    struct series_part *parts = xcalloc(count, sizeof *parts);
    struct series_part *part = parts;

    for (size_t file = 0; file < merge->run.count; file++) {
        for (size_t i = 0; i < merge->segments[file].series_count; i++, part++) {
            *part = (struct series_part){&merge->segments[file].series[i], file};
            struct series_part *first = map_get(&firsts, part->series->key);
            if (first == NULL)
                map_put(&firsts, part->series->key, first = part);
            else
                first->last->next = part;
            first->last = part;
        }
    }
    map_free(&firsts, NULL);
    for (size_t i = 0; i < count && !merge->is_abandoned; i++)
        if (parts[i].last != NULL)
            merge_series(merge, &parts[i]);
    free(parts);
}

static bool replace_files(struct merge_job *merge, struct archive_change *change,
                          struct error *error)
{
    struct archive_file merged = merge->run.files[0];

    merged.merges++;
    for (size_t i = 0; i < merge->run.count; i++) {
        const struct archive_file *file = &merge->run.files[i];
        merged.last_number = file->last_number;
        merged.published = time_range_union(merged.published, file->published);
        merged.is_partial = merged.is_partial || file->is_partial;
    }
    if (!draft_finish(&merge->draft, merged, error))
        return false;
    for (size_t i = 0; i < merge->run.count; i++)
        archive_change_remove(change, archive_path(&merge->run.files[i]).text);
    return archive_change_commit(change, error);
}

/* A damaged file stays as it is, so that `spool verify` finds it and the rest of it can be read. */
static bool merge_run(struct archive_merger *merger, const struct spool *spool,
                      struct merge_run run, struct error *error)
{
    struct merge_job merge = {merger, run};
    struct archive_change change = {spool};
    bool ok = draft_begin(&merge.draft, &change, run.files->tier, error);

    open_files(&merge, spool);
    if (ok && !merge.is_abandoned)
        merge_all_series(&merge);
    ok = ok && (merge.is_abandoned || replace_files(&merge, &change, error));
    draft_free(&merge.draft);
    archive_change_free(&change);
    for (size_t i = 0; i < merge.run.count; i++)
        segment_close(&merge.segments[i]);
    shape_table_free(&merge.shapes);
    free(merge.heap.entries);
    return ok;
}

bool merge_next(struct archive_merger *merger, const struct spool *spool, bool *has_merged,
                struct error *error)
{
    const struct spool_limits *limits = merger->limits;
    struct archive_list list = {0};
    uint64_t room = 0;
    bool ok = archive_list(spool, &list, error) && sweep_disk_room(spool, limits, &room, error);
    const uint64_t allowed = (uint64_t)MIN(limits->archive_max_size, limits->max_size);
    const uint64_t size_limit =
        MIN(MIN(SIZE_LIMIT, allowed / SHARE_OF_SIZE), MAX(room / 2, RECENT_SIZE / SHARE_OF_RECENT));

    *has_merged = false;
    for (size_t first = 0; ok && !*has_merged && first < list.count;) {
        bool is_due = false;
        struct merge_run run = {.count = 1};
        if (!strlist_has(&merger->left_alone, archive_path(&list.items[first]).text))
            run = find_run(merger, &list, first, size_limit, &is_due);
        *has_merged = is_due && run.count > 1;
        if (*has_merged)
            ok = merge_run(merger, spool, run, error);
        first += run.count;
    }
    archive_list_free(&list);
    return ok;
}
