#include "spool/archive.h"

#include <dirent.h>
#include <inttypes.h>

#include "base/io/statefile.h"
#include "base/random.h"

#define SUFFIX ".col"
#define PARTIAL_MARK "_partial"
#define DRAFT_PREFIX "draft."

/* The steps of a change, a line each: "FROM TO" renames, and "PATH" removes. */
#define JOURNAL_NAME "change"
#define JOURNAL_PATH ARCHIVE_DIRECTORY "/" JOURNAL_NAME
#define JOURNAL_LIMIT (4 * MIB)
enum {
    JOURNAL_VERSION = 1
};

const char *const TIER_NAMES[TIER_COUNT] = {"seconds", "minutes"};
static const char *const ORIGIN_NAMES[ORIGIN_COUNT] = {"own", "local", "forwarded"};

struct spool_path archive_path(const struct archive_file *file)
{
    return fs_path(ARCHIVE_DIRECTORY "/%s_%s_%" PRId64 "_%" PRId64 "_%" PRId64 "_%" PRId64
                                     "_%" PRId64 "_%" PRId64 "_%" PRId64 "_%" PRId64 "%s" SUFFIX,
                   TIER_NAMES[file->tier], ORIGIN_NAMES[file->origin], file->first_number,
                   file->last_number, file->merges, file->range.first, file->range.last,
                   file->published.first, file->published.last, file->size,
                   file->is_partial ? PARTIAL_MARK : "");
}

/* The place of the next word among `names`, or `count`. */
static unsigned next_name(struct span *rest, const char *const *names, unsigned count)
{
    struct span word = span_of("");
    unsigned found = 0;

    span_next(rest, '_', &word);
    while (found < count && !span_is(word, names[found]))
        found++;
    return found;
}

/* False unless archive_path would have written exactly that. */
static bool parse_name(const char *name, struct archive_file *file)
{
    int64_t *const numbers[] = {&file->first_number,   &file->last_number, &file->merges,
                                &file->range.first,    &file->range.last,  &file->published.first,
                                &file->published.last, &file->size};
    struct span rest = span_of(name);
    struct span digits;

    if (!span_strip_suffix(&rest, SUFFIX))
        return false;
    file->is_partial = span_strip_suffix(&rest, PARTIAL_MARK);
    file->tier = next_name(&rest, TIER_NAMES, TIER_COUNT);
    file->origin = next_name(&rest, ORIGIN_NAMES, ORIGIN_COUNT);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (!span_next(&rest, '_', &digits) || !span_to_i64(digits, numbers[i]))
            return false;
    return file->tier < TIER_COUNT && file->origin < ORIGIN_COUNT && file->first_number > 0 &&
           file->first_number <= file->last_number && file->last_number < INT64_MAX / 2 &&
           file->merges >= 0 && file->merges <= file->last_number && file->published.first >= 0 &&
           file->published.first <= file->published.last && file->size >= 0 &&
           file->size <= UINT32_MAX &&
           strcmp(archive_path(file).text + sizeof ARCHIVE_DIRECTORY, name) == 0;
}

static void add_to_list(const char *name, unsigned char type, void *context)
{
    struct archive_list *list = context;
    struct archive_file file;

    list->is_changing = list->is_changing || strcmp(name, JOURNAL_NAME) == 0;
    if (type != DT_REG || !parse_name(name, &file))
        return;
    list->items = xgrow(list->items, list->count, &list->capacity, sizeof file);
    list->items[list->count++] = file;
}

/* A merged file comes before its parts. */
static int compare_files(const void *left, const void *right)
{
    const struct archive_file *one = left;
    const struct archive_file *other = right;

    if (one->origin != other->origin)
        return one->origin < other->origin ? -1 : 1;
    if (one->tier != other->tier)
        return one->tier < other->tier ? -1 : 1;
    if (one->first_number != other->first_number)
        return one->first_number < other->first_number ? -1 : 1;
    return (one->last_number < other->last_number) - (one->last_number > other->last_number);
}

bool archive_list(const struct spool *spool, struct archive_list *list, struct error *error)
{
    size_t count = 0;

    list->count = 0;
    list->is_changing = false;
    const bool ok = fs_walk(spool, ARCHIVE_DIRECTORY, add_to_list, list, error);
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_files);
    for (size_t i = 0; i < list->count; i++) {
        const struct archive_file *file = &list->items[i];
        const struct archive_file *before = count > 0 ? &list->items[count - 1] : NULL;
        if (before == NULL || before->origin != file->origin || before->tier != file->tier ||
            before->last_number < file->last_number)
            list->items[count++] = *file;
    }
    list->count = count;
    return ok;
}

void archive_list_free(struct archive_list *list)
{
    free(list->items);
    *list = (struct archive_list){0};
}

/* `origin` is ORIGIN_COUNT for any. */
static bool has_published_time(const struct archive_list *archive, enum batch_origin origin,
                               int64_t time, enum archive_coverage coverage)
{
    for (size_t i = 0; i < archive->count; i++) {
        const struct archive_file *file = &archive->items[i];
        if (time_range_has(file->published, time) &&
            (origin == ORIGIN_COUNT || origin == file->origin) &&
            (coverage == COVERAGE_EVER || (file->tier == TIER_SECONDS && !file->is_partial)))
            return true;
    }
    return false;
}

/*
 * Every batch that was published while the archive was on has gone through the inbox, so the time
 * of publishing tells. A joined file has not, but its parts have, and its name has their times.
 */
bool archive_covers(const struct archive_list *archive, const struct history_list *inbox,
                    const struct history_file *file, enum archive_coverage coverage)
{
    const int64_t ends[] = {file->batch.time, file->newest};

    if (history_list_has(inbox, file))
        return true;
    if (ends[0] == ends[1] && !batch_is_recompressed(&file->batch))
        return has_published_time(archive, batch_origin(&file->batch), ends[0], coverage);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const bool waits = inbox->count > 0 && ends[i] >= inbox->items[0].newest &&
                           ends[i] <= inbox->items[inbox->count - 1].newest;
        if (!waits && !has_published_time(archive, ORIGIN_COUNT, ends[i], coverage))
            return false;
    }
    return true;
}

int archive_change_draft(struct archive_change *change, size_t *draft, struct error *error)
{
    *draft = change->drafts.count;
    strlist_format(&change->drafts, ARCHIVE_DIRECTORY "/" DRAFT_PREFIX "%016" PRIx64, random_u64());
    return fs_open(change->spool, change->drafts.items[*draft], O_WRONLY | O_CREAT | O_EXCL, error);
}

void archive_change_add(struct archive_change *change, size_t draft,
                        const struct archive_file *file)
{
    buf_format(&change->steps, "%s %s\n", change->drafts.items[draft], archive_path(file).text);
}

void archive_change_remove(struct archive_change *change, const char *path)
{
    buf_format(&change->steps, "%s\n", path);
}

static bool is_in_archive(struct span path)
{
    return path.length < sizeof(struct spool_path) && !span_contains(path, "..") &&
           span_strip_prefix(&path, ARCHIVE_DIRECTORY "/");
}

/* A step may have been done already. */
static bool do_step(const struct spool *spool, struct span step, struct error *error)
{
    struct span from;

    if (!span_next(&step, ' ', &from) || !is_in_archive(from))
        return true;
    const struct spool_path path = fs_path("%.*s", SPAN_ARGS(from));
    if (!is_in_archive(step))
        return fs_remove(spool, path.text, error);
    return fs_rename(spool, path.text, fs_path("%.*s", SPAN_ARGS(step)).text, error) ||
           error->code == ENOENT;
}

/* The journal is durable before the first step, and stays until the last one is. */
static bool do_steps(const struct spool *spool, struct span steps, struct error *error)
{
    bool ok = fs_sync(spool, ARCHIVE_DIRECTORY, error);

    for (struct span step; ok && span_next(&steps, '\n', &step);)
        ok = do_step(spool, step, error);
    return ok && fs_sync(spool, ARCHIVE_DIRECTORY, error) &&
           (fs_sync(spool, INBOX_DIRECTORY, error) || error->code == ENOENT) &&
           fs_remove(spool, JOURNAL_PATH, error);
}

bool archive_change_commit(struct archive_change *change, struct error *error)
{
    struct buf journal = {0};

    statefile_encode(&journal, JOURNAL_NAME, JOURNAL_VERSION, buf_span(&change->steps));
    const bool ok = fs_sync(change->spool, ARCHIVE_DIRECTORY, error) &&
                    fs_write(change->spool, JOURNAL_PATH, buf_span(&journal), error) &&
                    do_steps(change->spool, buf_span(&change->steps), error);
    buf_free(&journal);
    return ok;
}

void archive_change_free(struct archive_change *change)
{
    /* The next change begins with the same, and reports any failure. */
    archive_recover(change->spool, IGNORE_ERROR);
    strlist_free(&change->drafts);
    buf_free(&change->steps);
}

static void add_draft(const char *name, unsigned char type, void *paths)
{
    if (type == DT_REG && strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) == 0)
        strlist_format(paths, ARCHIVE_DIRECTORY "/%s", name);
}

/* A journal that is torn was never acted on. One that is whole may not have been synced. */
static bool finish_journal(const struct spool *spool, struct error *error)
{
    struct buf journal = {0};
    bool ok = fs_read(spool, JOURNAL_PATH, JOURNAL_LIMIT, &journal, error);
    struct span steps = buf_span(&journal);

    if (!ok)
        ok = error->code == ENOENT;
    else if (statefile_decode(&steps, JOURNAL_NAME, JOURNAL_VERSION, error))
        ok = fs_sync(spool, JOURNAL_PATH, error) && do_steps(spool, steps, error);
    else
        ok = fs_remove(spool, JOURNAL_PATH, error);
    buf_free(&journal);
    return ok;
}

bool archive_recover(const struct spool *spool, struct error *error)
{
    struct strlist drafts = {0};
    bool ok = finish_journal(spool, error) &&
              fs_walk(spool, ARCHIVE_DIRECTORY, add_draft, &drafts, error);

    for (size_t i = 0; ok && i < drafts.count; i++)
        ok = fs_remove(spool, drafts.items[i], error);
    strlist_free(&drafts);
    return ok;
}
