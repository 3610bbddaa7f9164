#include "history/reader.h"

#include "base/text.h"
#include "history/file_set.h"

/* For lines in memory at once. Only files that all span the same long time come near it. */
#define MERGE_LIMIT GIB

struct line_position {
    int64_t timestamp;
    size_t offset;
};

/* The wanted lines of one file, sorted by time. */
struct merge_source {
    struct buf text;
    struct line_position *lines;
    size_t count;
    size_t capacity;
    size_t next;
    uint64_t sequence; /* keeps lines of equal time in the order of their files */
};

struct history_merge {
    const struct history_query *query;
    struct file_set files;
    struct buf inflated;
    struct merge_source *heap; /* the one with the earliest next line is first */
    size_t count;
    size_t capacity;
    size_t size; /* of the sources' text */
    uint64_t opened;
    int64_t now;     /* the timestamp that the reading has reached */
    struct map seen; /* the lines with that timestamp */
};

static int64_t next_timestamp(const struct merge_source *source)
{
    return source->lines[source->next].timestamp;
}

static bool comes_before(const struct merge_source *one, const struct merge_source *other)
{
    if (next_timestamp(one) != next_timestamp(other))
        return next_timestamp(one) < next_timestamp(other);
    return one->sequence < other->sequence;
}

static void swap_sources(struct merge_source *one, struct merge_source *other)
{
    const struct merge_source kept = *one;

    *one = *other;
    *other = kept;
}

static void sift_up(struct merge_source *heap, size_t at)
{
    for (; at > 0 && comes_before(&heap[at], &heap[(at - 1) / 2]); at = (at - 1) / 2)
        swap_sources(&heap[at], &heap[(at - 1) / 2]);
}

static void sift_down(struct merge_source *heap, size_t count)
{
    for (size_t at = 0, child = 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count && comes_before(&heap[child + 1], &heap[child]))
            child++;
        if (!comes_before(&heap[child], &heap[at]))
            break;
        swap_sources(&heap[at], &heap[child]);
    }
}

static int compare_positions(const void *left, const void *right)
{
    const struct line_position *one = left;
    const struct line_position *other = right;

    if (one->timestamp != other->timestamp)
        return one->timestamp < other->timestamp ? -1 : 1;
    return one->offset < other->offset ? -1 : 1;
}

/* A file that replaces one that has gone may repeat lines from before `now`. */
static void select_lines(const struct history_merge *merge, struct merge_source *source)
{
    const struct history_query *query = merge->query;
    const struct time_range range = {merge->now, query->range.last};
    struct span rest = buf_span(&merge->inflated);
    bool sorted = true;

    for (struct span text; line_next(&rest, &text);) {
        struct span copy = text;
        struct line line;
        if (query->accept != NULL && !query->accept(line_series_key(text), query->context))
            continue;
        if (!line_next_spooled(&copy, &line) || !time_range_has(range, line.timestamp))
            continue;
        if (source->count > 0 && line.timestamp < source->lines[source->count - 1].timestamp)
            sorted = false;
        source->lines =
            xgrow(source->lines, source->count, &source->capacity, sizeof *source->lines);
        source->lines[source->count++] =
            (struct line_position){line.timestamp, source->text.length};
        buf_add_span(&source->text, text);
    }
    if (!sorted)
        qsort(source->lines, source->count, sizeof *source->lines, compare_positions);
}

static bool open_next_file(struct history_merge *merge, struct error *error)
{
    struct merge_source source = {.sequence = merge->opened++};
    struct history_file file;
    const enum fetch_result result = file_set_next(&merge->files, &file, &merge->inflated, error);

    if (result == FETCH_OK)
        select_lines(merge, &source);
    if (source.count == 0)
        return result != FETCH_FAILED;
    merge->heap = xgrow(merge->heap, merge->count, &merge->capacity, sizeof source);
    merge->heap[merge->count] = source;
    sift_up(merge->heap, merge->count++);
    merge->size += source.text.length;
    return merge->size <= MERGE_LIMIT ||
           fail(error, "over %s of lines overlap in time; ask for a shorter range or fewer series",
                text_size(MERGE_LIMIT).text);
}

static void free_source(struct merge_source *source)
{
    buf_free(&source->text);
    free(source->lines);
}

/* Returns whether to go on. */
static bool visit_next_line(struct history_merge *merge)
{
    struct merge_source *source = &merge->heap[0];
    struct span rest = span_after(buf_span(&source->text), source->lines[source->next++].offset);
    struct line line;
    bool go_on = true;

    line_next_spooled(&rest, &line);
    if (line.timestamp != merge->now)
        map_free(&merge->seen, NULL);
    merge->now = line.timestamp;
    if (map_get(&merge->seen, line.text) == NULL) {
        map_put(&merge->seen, line.text, merge);
        go_on = merge->query->visit(&line, merge->query->context);
    }
    if (source->next == source->count) {
        struct merge_source finished = *source;
        *source = merge->heap[--merge->count];
        merge->heap[merge->count] = (struct merge_source){0};
        merge->size -= finished.text.length;
        free_source(&finished);
    }
    sift_down(merge->heap, merge->count);
    return go_on;
}

bool history_read(const struct history_query *query, struct error *error)
{
    struct history_merge merge = {.query = query, .now = query->range.first};
    bool ok = file_set_open(&merge.files, query->spool_dir, query->range, error);

    while (ok) {
        const struct history_file *file = file_set_peek(&merge.files);
        if (file != NULL && (merge.count == 0 || file->range.first <= next_timestamp(merge.heap)))
            ok = open_next_file(&merge, error);
        else if (merge.count == 0 || !visit_next_line(&merge))
            break;
    }
    for (size_t i = 0; i < merge.count; i++)
        free_source(&merge.heap[i]);
    free(merge.heap);
    map_free(&merge.seen, NULL);
    buf_free(&merge.inflated);
    file_set_close(&merge.files);
    return ok;
}

bool history_extent(const char *spool_dir, struct time_range *extent, struct error *error)
{
    struct file_set files;
    const bool ok = file_set_open(&files, spool_dir, ALL_TIME, error);

    *extent = NO_TIME;
    for (size_t i = 0; i < files.pending.count; i++)
        *extent = time_range_union(*extent, files.pending.items[i].range);
    file_set_close(&files);
    return ok;
}
