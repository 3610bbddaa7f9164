#include "spool/sweep/history_trim.h"

#include "base/clock.h"
#include "spool/history.h"

/*
 * Listing an hour of files each second would cost more than sampling does. So while history is far
 * from max_size and the disk has room, the wait for the next listing grows with the files.
 */
#define WAIT_PER_FILE (5 * MILLISECOND)
#define MAX_WAIT (20 * SECOND)

/* Sizes come from the names, rounded up to blocks, so no file is looked at. */
static uint64_t size_of(const struct history_file *file, const struct history_budget *budget)
{
    return (file->batch.size + budget->block_size - 1) / budget->block_size * budget->block_size;
}

static bool is_queued(const struct history_file *file, const struct spool_scan *scan)
{
    const struct scan_file *found =
        scan->file_count > 0
            ? bsearch(&file->batch, scan->files, scan->file_count, sizeof *found, batch_compare)
            : NULL;

    return found != NULL && found->links != NULL;
}

static bool has_expired(const struct history_file *file, const struct sweep *sweep)
{
    const struct spool_limits *limits = sweep->limits;

    if (limits->history_age == 0)
        return true;
    return clock_steps_is_settled(sweep->clock_steps) &&
           (clock_steps_age(sweep->clock_steps, file->newest) > limits->history_age ||
            clock_steps_age(sweep->clock_steps, file->batch.time) > limits->max_age[STREAM_POINTS]);
}

static bool is_due(const struct history_schedule *schedule, const struct history_budget *budget)
{
    return clock_mono() >= schedule->due || budget->room < schedule->size + AMPLE_ROOM ||
           budget->missing.bytes > 0 || budget->missing.inodes > 0;
}

bool history_trim(struct sweep *sweep, const struct spool_scan *scan,
                  const struct history_budget *budget, struct disk_space *freed,
                  struct error *error)
{
    struct history_list list = {0};
    uint64_t size = 0;
    uint64_t unshared = 0; /* of files in no queue; the others count with their queue */

    *freed = (struct disk_space){0};
    if (!is_due(sweep->history, budget))
        return true;
    bool ok = fs_check_writable(sweep->spool, HISTORY_DIRECTORY, error) &&
              history_list(sweep->spool, &list, error);
    for (size_t i = 0; i < list.count; i++) {
        size += size_of(&list.items[i], budget);
        unshared += is_queued(&list.items[i], scan) ? 0 : size_of(&list.items[i], budget);
    }
    for (size_t i = 0; ok && i < list.count; i++) {
        const struct history_file *file = &list.items[i];
        const bool over_a_limit =
            budget->queues_overflow || size > (uint64_t)sweep->limits->history_max_size ||
            unshared > budget->room + freed->bytes || freed->bytes < budget->missing.bytes ||
            freed->inodes < budget->missing.inodes;
        if (!over_a_limit && !has_expired(file, sweep))
            continue;
        ok = fs_remove(sweep->spool, history_path(file).text, error);
        size -= size_of(file, budget);
        if (ok && !is_queued(file, scan)) {
            freed->bytes += size_of(file, budget);
            freed->inodes++;
        }
    }
    sweep->history->size = size;
    sweep->history->due = clock_mono() + MIN((int64_t)list.count * WAIT_PER_FILE, MAX_WAIT);
    history_list_free(&list);
    return ok;
}
