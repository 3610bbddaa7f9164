#include "spool/sweep/trim.h"

#include "base/clock.h"

/*
 * Listing an hour of files each second would cost more than sampling does. So while they are far
 * from max_size and the disk has room, the wait for the next listing grows with the files.
 */
#define WAIT_PER_FILE (5 * MILLISECOND)
#define MAX_WAIT (20 * SECOND)

/* The newest seconds that minutes cannot push out are at most this part of archive_max_size. */
enum {
    RECENT_SHARE = 8
};

static bool is_queued(const struct history_file *file, const struct spool_scan *scan)
{
    const struct scan_file *found =
        scan->file_count > 0
            ? bsearch(&file->batch, scan->files, scan->file_count, sizeof *found, batch_compare)
            : NULL;

    return found != NULL && found->links != NULL;
}

static bool is_older(const struct sweep *sweep, int64_t published, int64_t limit)
{
    return limit == 0 || (clock_steps_is_settled(sweep->clock_steps) &&
                          clock_steps_age(sweep->clock_steps, published) > limit);
}

/* The batch is from before the archive was on, or its link in the inbox was lost or refused. */
static void take_in_if_missed(struct kept *kept, struct kept_file *file)
{
    if (file->in_archive ||
        archive_covers(&kept->archive, &kept->inbox, file->batch, COVERAGE_EVER))
        return;
    /* The recorder reports an archive that cannot be written. */
    file->in_archive = history_link(kept->spool, history_path(SHELF_HISTORY, file->batch).text,
                                    SHELF_INBOX, file->batch, IGNORE_ERROR);
}

/* A batch stays in the inbox, whatever its age, until it is recorded. */
static void remove_if_expired(const struct sweep *sweep, struct kept *kept, struct kept_file *file)
{
    const struct spool_limits *limits = sweep->limits;
    const bool is_first_sweep = sweep->trimming->due == 0;
    const bool leaves_history =
        file->batch != NULL && file->in_history &&
        (is_older(sweep, file->batch->newest, limits->history_age) ||
         is_older(sweep, file->batch->batch.time, limits->max_age[STREAM_POINTS]));

    if (kept->ok && sweep->routes->archive && file->batch != NULL && file->in_history &&
        (is_first_sweep || leaves_history))
        take_in_if_missed(kept, file);
    if (leaves_history)
        kept_remove_from_history(kept, file);
    if (!(file->segment != NULL ? sweep->routes->archive : sweep->routes->inbox) ||
        (file->segment != NULL &&
         is_older(sweep, file->segment->published.last, limits->archive_age[file->segment->tier])))
        kept_remove_from_archive(kept, file);
}

static bool is_due(const struct trim_schedule *schedule, const struct trim_budget *budget)
{
    return clock_mono() >= schedule->due || budget->room < schedule->size + AMPLE_ROOM ||
           budget->missing.bytes > 0 || budget->missing.inodes > 0;
}

static void enforce_limits(const struct spool_limits *limits, struct kept *kept,
                           const struct trim_budget *budget, uint64_t unshared)
{
    const uint64_t archive_limit = (uint64_t)limits->archive_max_size;

    kept_limit_history(kept, (uint64_t)limits->history_max_size);
    kept_mark_recent(kept, MIN(RECENT_SIZE, archive_limit / RECENT_SHARE));
    kept_limit_archive(kept, archive_limit, SPARE_RECENT);
    kept_limit_archive(kept, archive_limit, SPARE_NOTHING);
    kept_free_space(kept, (struct disk_space){unshared - MIN(budget->room, unshared)},
                    SPARE_NOTHING);
    kept_mark_recent(kept, RECENT_SIZE);
    kept_free_space(kept, budget->missing, SPARE_RECENT);
    /* The recent part goes too if that saves a backlog, but not if all of it is lost anyway. */
    if (budget->at_stake.bytes < unshared + budget->queued.bytes &&
        budget->at_stake.inodes < kept->count + budget->queued.inodes)
        kept_free_space(kept, budget->at_stake, SPARE_NOTHING);
}

bool trim_kept(struct sweep *sweep, const struct spool_scan *scan, const struct trim_budget *budget,
               struct disk_space *freed, struct error *error)
{
    struct kept kept;
    uint64_t unshared = 0; /* of files in no queue; the others count with their queue */

    *freed = (struct disk_space){0};
    if (!is_due(sweep->trimming, budget))
        return true;
    kept_list(&kept, sweep->spool, budget->block_size, error);
    kept.ok = kept.ok && fs_check_writable(sweep->spool, HISTORY_DIRECTORY, error);
    for (size_t i = 0; i < kept.count; i++) {
        struct kept_file *file = &kept.files[i];
        file->is_queued = file->batch != NULL && is_queued(file->batch, scan);
        unshared += file->is_queued ? 0 : file->size;
        remove_if_expired(sweep, &kept, file);
    }
    enforce_limits(sweep->limits, &kept, budget, unshared);
    *freed = kept.freed;
    sweep->trimming->size = kept.history_size + kept.archive_size;
    sweep->trimming->due = clock_mono() + MIN((int64_t)kept.count * WAIT_PER_FILE, MAX_WAIT);
    kept_free(&kept);
    return kept.ok;
}
