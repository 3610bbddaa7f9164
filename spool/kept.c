#include "spool/kept.h"

/* Forwarded minutes outlast the node's own seconds while they are at most this part of the archive.
 */
enum {
    FORWARDED_MINUTES_SHARE = 4
};

/* Files go in this order, and oldest first within a rank. */
enum kept_rank {
    KEPT_FORWARDED_HISTORY, /* batches that the recorder has had */
    KEPT_HISTORY,
    KEPT_FORWARDED_SECONDS,
    KEPT_SURPLUS_MINUTES, /* not a file's own rank: forwarded minutes beyond their share */
    KEPT_FORWARDED_INBOX,
    KEPT_SECONDS,
    KEPT_FORWARDED_MINUTES,
    KEPT_MINUTES,
    KEPT_INBOX,
    KEPT_RANKS,
};

static enum kept_rank rank_of(const struct kept_file *file)
{
    const bool is_forwarded = file->origin == ORIGIN_FORWARDED;

    if (file->batch != NULL && file->in_archive)
        return is_forwarded ? KEPT_FORWARDED_INBOX : KEPT_INBOX;
    if (file->batch != NULL)
        return is_forwarded ? KEPT_FORWARDED_HISTORY : KEPT_HISTORY;
    if (file->segment->tier == TIER_SECONDS)
        return is_forwarded ? KEPT_FORWARDED_SECONDS : KEPT_SECONDS;
    return is_forwarded ? KEPT_FORWARDED_MINUTES : KEPT_MINUTES;
}

static void add_batch(struct kept *kept, const struct history_file *batch, bool in_history,
                      bool in_inbox)
{
    kept->files[kept->count++] = (struct kept_file){
        .batch = batch,
        .in_history = in_history,
        .in_archive = in_inbox,
        .origin = batch_origin(&batch->batch),
        .time = batch->newest,
        .size = batch->batch.size,
    };
}

/* A file is never older than one with a lower number, whatever the clock did. */
static void add_segments(struct kept *kept)
{
    int64_t time = 0;

    for (size_t i = 0; i < kept->archive.count; i++) {
        const struct archive_file *file = &kept->archive.items[i];
        const bool follows =
            i > 0 && file[-1].origin == file->origin && file[-1].tier == file->tier;
        time = follows ? MAX(time, file->published.last) : file->published.last;
        kept->files[kept->count++] = (struct kept_file){.segment = file,
                                                        .in_archive = true,
                                                        .origin = file->origin,
                                                        .time = time,
                                                        .size = (uint64_t)file->size};
    }
}

static int compare_times(const void *left, const void *right)
{
    const struct kept_file *one = left;
    const struct kept_file *other = right;
    const int64_t numbers[] = {one->segment != NULL ? one->segment->first_number : 0,
                               other->segment != NULL ? other->segment->first_number : 0};

    if (one->time != other->time)
        return one->time < other->time ? -1 : 1;
    return (numbers[0] > numbers[1]) - (numbers[0] < numbers[1]);
}

/* A batch gets its link in the inbox first, so in this order none seems recorded before it is. */
void kept_list(struct kept *kept, const struct spool *spool, uint64_t block_size,
               struct error *error)
{
    *kept = (struct kept){spool, .error = error};
    kept->ok = history_list(spool, SHELF_HISTORY, &kept->history, error) &&
               history_list(spool, SHELF_INBOX, &kept->inbox, error) &&
               archive_list(spool, &kept->archive, error);
    kept->files =
        xcalloc(kept->history.count + kept->inbox.count + kept->archive.count, sizeof *kept->files);
    for (size_t i = 0; i < kept->history.count; i++)
        add_batch(kept, &kept->history.items[i], true,
                  history_list_has(&kept->inbox, &kept->history.items[i]));
    for (size_t i = 0; i < kept->inbox.count; i++)
        if (!history_list_has(&kept->history, &kept->inbox.items[i]))
            add_batch(kept, &kept->inbox.items[i], false, true);
    add_segments(kept);
    qsort(kept->files, kept->count, sizeof *kept->files, compare_times);
    for (size_t i = 0; i < kept->count; i++) {
        struct kept_file *file = &kept->files[i];
        file->size = (file->size + block_size - 1) / block_size * block_size;
        *(file->in_history ? &kept->history_size : &kept->archive_size) += file->size;
    }
}

void kept_free(struct kept *kept)
{
    free(kept->files);
    history_list_free(&kept->history);
    history_list_free(&kept->inbox);
    archive_list_free(&kept->archive);
}

static bool remove_link(struct kept *kept, struct kept_file *file, bool *link, const char *path)
{
    kept->ok = kept->ok && fs_remove(kept->spool, path, kept->error);
    if (!kept->ok)
        return false;
    *link = false;
    if (!file->in_history && !file->in_archive && !file->is_queued) {
        kept->freed.bytes += file->size;
        kept->freed.inodes++;
    }
    return true;
}

void kept_remove_from_history(struct kept *kept, struct kept_file *file)
{
    if (!file->in_history ||
        !remove_link(kept, file, &file->in_history, history_path(SHELF_HISTORY, file->batch).text))
        return;
    kept->history_size -= file->size;
    kept->archive_size += file->in_archive ? file->size : 0;
}

void kept_remove_from_archive(struct kept *kept, struct kept_file *file)
{
    if (!file->in_archive)
        return;
    const struct spool_path path =
        file->batch != NULL ? history_path(SHELF_INBOX, file->batch) : archive_path(file->segment);
    if (remove_link(kept, file, &file->in_archive, path.text) && !file->in_history)
        kept->archive_size -= file->size;
}

void kept_mark_recent(struct kept *kept, uint64_t size)
{
    uint64_t batches = 0;
    uint64_t seconds = 0;

    for (int forwarded = 0; forwarded <= 1; forwarded++) {
        for (size_t i = kept->count; i-- > 0;) {
            struct kept_file *file = &kept->files[i];
            uint64_t *marked = file->batch != NULL ? &batches : &seconds;
            if ((file->origin == ORIGIN_FORWARDED) != forwarded || file->is_queued ||
                (!file->in_history && !file->in_archive) ||
                (file->segment != NULL && file->segment->tier != TIER_SECONDS))
                continue;
            *marked += file->size;
            file->is_recent = *marked <= size;
        }
    }
}

void kept_limit_history(struct kept *kept, uint64_t size)
{
    for (int forwarded = 1; forwarded >= 0; forwarded--)
        for (size_t i = 0; i < kept->count && kept->history_size > size; i++)
            if ((kept->files[i].origin == ORIGIN_FORWARDED) == forwarded)
                kept_remove_from_history(kept, &kept->files[i]);
}

/* One of the two limits is always met. */
struct removal_goal {
    uint64_t archive_size;
    struct disk_space freed;
    enum sparing sparing;
};

/* Whether removing the file would bring the goal nearer. */
static bool helps(const struct kept *kept, const struct kept_file *file,
                  const struct removal_goal *goal)
{
    if ((!file->in_history && !file->in_archive) ||
        (file->is_recent && goal->sparing == SPARE_RECENT))
        return false;
    if (kept->freed.bytes < goal->freed.bytes || kept->freed.inodes < goal->freed.inodes)
        return !file->is_queued;
    return kept->archive_size > goal->archive_size && !file->in_history;
}

static uint64_t size_of_rank(const struct kept *kept, enum kept_rank rank)
{
    uint64_t size = 0;

    for (size_t i = 0; i < kept->count; i++)
        if (kept->files[i].in_archive && rank_of(&kept->files[i]) == rank)
            size += kept->files[i].size;
    return size;
}

static void remove_until(struct kept *kept, const struct removal_goal *goal)
{
    uint64_t forwarded_minutes = size_of_rank(kept, KEPT_FORWARDED_MINUTES);

    for (enum kept_rank rank = 0; rank < KEPT_RANKS; rank++) {
        const bool is_surplus = rank == KEPT_SURPLUS_MINUTES;
        for (size_t i = 0; i < kept->count; i++) {
            struct kept_file *file = &kept->files[i];
            if (is_surplus && forwarded_minutes <= kept->archive_size / FORWARDED_MINUTES_SHARE)
                break;
            if (rank_of(file) != (is_surplus ? KEPT_FORWARDED_MINUTES : rank) ||
                !helps(kept, file, goal))
                continue;
            forwarded_minutes -= is_surplus ? file->size : 0;
            kept_remove_from_history(kept, file);
            kept_remove_from_archive(kept, file);
        }
    }
}

void kept_limit_archive(struct kept *kept, uint64_t size, enum sparing sparing)
{
    if (kept->archive_size > size)
        remove_until(kept, &(struct removal_goal){size, .sparing = sparing});
}

void kept_free_space(struct kept *kept, struct disk_space freed_in_all, enum sparing sparing)
{
    if (kept->freed.bytes < freed_in_all.bytes || kept->freed.inodes < freed_in_all.inodes)
        remove_until(kept, &(struct removal_goal){UINT64_MAX, freed_in_all, sparing});
}

/* With no list of the queues at hand, a further link shows that one of them holds the batch. */
static bool has_other_link(const struct spool *spool, const struct kept_file *file)
{
    const enum shelf shelf = file->in_history ? SHELF_HISTORY : SHELF_INBOX;
    struct stat status;

    return !fs_stat(spool, history_path(shelf, file->batch).text, &status, IGNORE_ERROR) ||
           status.st_nlink > (file->in_history && file->in_archive ? 2 : 1);
}

/* Errors are left out, since the caller reports the full disk if this frees nothing. */
bool kept_make_room(const struct spool *spool, struct disk_space wanted)
{
    enum {
        USUAL_BLOCK_SIZE = 4096
    };
    struct error unused;
    struct kept kept;

    kept_list(&kept, spool, USUAL_BLOCK_SIZE, &unused);
    for (size_t i = 0; i < kept.count; i++)
        kept.files[i].is_queued =
            kept.files[i].batch != NULL && has_other_link(spool, &kept.files[i]);
    kept_free_space(&kept, wanted, SPARE_NOTHING);
    kept_free(&kept);
    return kept.freed.inodes > 0;
}
