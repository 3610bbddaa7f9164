#include "spool/sweep/evict.h"

#include <sys/statvfs.h>

#include "base/clock.h"
#include "spool/sweep/trim.h"
#include "spool/write/reserve.h"

/* How long a sender has to take a new file before even max_size may evict it. */
#define GRACE SECOND

/* History stays this far above min_free, so that it has gone before any backlog has to. */
static const struct disk_space HISTORY_MARGIN = {2 * RESERVE_LIMIT, RESERVE_INODES};

/* With so much above min_free, the next sweep need not come soon. */
static const struct disk_space AMPLE_MARGIN = {AMPLE_ROOM, 10000};

/*
 * Data goes in this order, oldest first within a rank. A file has the highest rank of its links.
 * The ranks of backlog repeat in tiers: the endpoints that are furthest behind make the first,
 * those half as far behind the next, and so on.
 */
enum {
    TIER_RANKS = 2 * STREAM_COUNT, /* the streams of stalled queues, then of the others */
    TIERS = 32,
};

enum rank {
    RANK_QUARANTINE,
    RANK_BACKLOG,
    RANK_FRESH = RANK_BACKLOG + TIERS * TIER_RANKS, /* the newest data for endpoints that answer */
    RANK_SPARED, /* too new for a sender to have taken it, so never evicted */
    RANK_CHOSEN, /* not a rank: marks a file for remove_chosen */
};

static bool remove_from_queue(struct sweep *sweep, const struct spool_scan *scan,
                              const struct scan_queue *queue, enum loss loss, const char *why,
                              struct error *error)
{
    struct batch_list waiting = {0};
    bool ok = true;

    if (queue->read_only)
        return true; /* the scan has reported it */
    for (size_t i = 0; i < scan->file_count; i++) {
        const struct scan_file *file = &scan->files[i];
        const struct scan_link *link = file->rank == RANK_CHOSEN ? file->links : NULL;
        for (; link != NULL; link = link->next) {
            if (link->queue == queue && link->subdir == SUBDIR_READY)
                batch_list_add(&waiting, &file->batch);
            else if (link->queue == queue && ok) /* counted when it was quarantined */
                ok =
                    queue_remove(sweep->spool, queue->name, SUBDIR_QUARANTINE, &file->batch, error);
        }
    }
    if (ok && waiting.count > 0)
        ok = queue_discard(sweep->spool, queue->name, &waiting, loss, why, &sweep->lost[loss],
                           error);
    batch_list_free(&waiting);
    return ok;
}

/* A file goes from all of its queues at once, since its space is freed only with the last link. */
static bool remove_chosen(struct sweep *sweep, struct spool_scan *scan, enum loss loss,
                          const char *why, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; i < scan->names.count; i++)
        ok = remove_from_queue(sweep, scan, &scan->queues[i], loss, why, FIRST_ERROR(ok, error)) &&
             ok;
    for (size_t i = 0; i < scan->file_count; i++)
        if (scan->files[i].rank == RANK_CHOSEN)
            scan->files[i].links = NULL;
    return ok;
}

bool evict_expired(struct sweep *sweep, struct spool_scan *scan, struct error *error)
{
    for (size_t i = 0; i < scan->file_count; i++) {
        struct scan_file *file = &scan->files[i];
        const enum stream stream = queue_stream(file->links->queue->name);
        if (file->age > sweep->limits->max_age[stream])
            file->rank = RANK_CHOSEN;
    }
    return remove_chosen(sweep, scan, LOSS_EXPIRED, "waited longer than the spool's age limit",
                         error);
}

/* How far an endpoint is behind. An outage counts from its start even if its data is evicted. */
static int64_t lag_of(const struct spool_scan *scan, const struct scan_queue *own,
                      const struct clock_steps *steps)
{
    int64_t lag = 0;

    for (size_t i = 0; i < scan->names.count; i++) {
        const struct scan_queue *queue = &scan->queues[i];
        if (!span_equal(queue_endpoint(queue->name), queue_endpoint(own->name)) ||
            queue->orphan != own->orphan)
            continue;
        lag = MAX(lag, queue->lag);
        if (queue->stalled && queue->ledger.since > 0)
            lag = MAX(lag, clock_steps_age(steps, queue->ledger.since));
    }
    return lag;
}

static void rank_queues(struct spool_scan *scan, const struct clock_steps *steps)
{
    int64_t worst = 0;

    for (size_t i = 0; i < scan->names.count; i++)
        if (!scan->queues[i].orphan)
            worst = MAX(worst, lag_of(scan, &scan->queues[i], steps));
    for (size_t i = 0; i < scan->names.count; i++) {
        struct scan_queue *queue = &scan->queues[i];
        const int64_t lag = lag_of(scan, queue, steps);
        uint32_t tier = 0;
        while (!queue->orphan && tier < TIERS - 1 && lag < worst >> (tier + 1))
            tier++;
        queue->rank = RANK_BACKLOG + tier * TIER_RANKS + (queue->stalled ? 0 : STREAM_COUNT) +
                      queue_stream(queue->name);
    }
}

/*
 * A file that cannot be removed is neither counted nor evicted. Otherwise the other queues would
 * have to make room for it.
 */
static bool is_removable(const struct scan_file *file)
{
    for (const struct scan_link *link = file->links; link != NULL; link = link->next)
        if (link->queue->read_only)
            return false;
    return file->links != NULL;
}

/* Sets a file's rank by its queues. Returns whether an endpoint that answers waits for it. */
static bool rank_by_links(struct scan_file *file)
{
    bool awaited = false;

    file->rank = RANK_QUARANTINE;
    for (const struct scan_link *link = file->links; link != NULL; link = link->next) {
        if (link->subdir == SUBDIR_READY) {
            file->rank = MAX(file->rank, link->queue->rank);
            awaited = awaited || !link->queue->stalled;
        }
    }
    return awaited;
}

static void rank_files(const struct sweep *sweep, struct spool_scan *scan, uint64_t reserve)
{
    uint64_t fresh = 0;

    rank_queues(scan, sweep->clock_steps);
    for (size_t i = scan->file_count; i-- > 0;) {
        struct scan_file *file = &scan->files[i];
        if (!rank_by_links(file))
            continue;
        if (sweep->sending && file->age < GRACE)
            file->rank = RANK_SPARED;
        else if (fresh <= reserve)
            file->rank = RANK_FRESH;
        fresh += file->disk_size;
    }
}

/* The bytes that a file takes on disk, or 0 if it has been delivered meanwhile. */
static uint64_t allocated(const struct spool *spool, const char *path)
{
    struct stat status;

    return fs_stat(spool, path, &status, IGNORE_ERROR) ? (uint64_t)status.st_blocks * S_BLKSIZE : 0;
}

/* Sets each file's allocated size, and returns the sum. */
static uint64_t measure_files(const struct spool *spool, struct spool_scan *scan)
{
    uint64_t total = 0;

    for (size_t i = 0; i < scan->file_count; i++) {
        struct scan_file *file = &scan->files[i];
        uint64_t data = 0;
        uint64_t reasons = 0;
        if (!is_removable(file))
            continue;
        for (const struct scan_link *link = file->links; link != NULL; link = link->next) {
            const char *queue = link->queue->name;
            if (data == 0)
                data = allocated(spool, queue_batch_path(queue, link->subdir, &file->batch).text);
            if (link->subdir == SUBDIR_QUARANTINE)
                reasons += allocated(spool, queue_reason_path(queue, &file->batch).text);
        }
        file->disk_size = (uint32_t)MIN(data + reasons, UINT32_MAX);
        total += file->disk_size;
    }
    return total;
}

/* An upper bound for measure_files, from the names alone. */
static uint64_t bound_size(const struct spool_scan *scan, uint64_t block)
{
    uint64_t total = 0;

    for (size_t i = 0; i < scan->file_count; i++) {
        const struct scan_file *file = &scan->files[i];
        if (!is_removable(file))
            continue;
        total += file->batch.size + block;
        for (const struct scan_link *link = file->links; link != NULL; link = link->next)
            total += link->subdir == SUBDIR_QUARANTINE ? block : 0;
    }
    return total;
}

static uint64_t excess(uint64_t amount, uint64_t limit)
{
    return amount > limit ? amount - limit : 0;
}

static bool is_nonzero(struct disk_space space)
{
    return space.bytes > 0 || space.inodes > 0;
}

static struct disk_space subtract(struct disk_space space, struct disk_space freed)
{
    return (struct disk_space){excess(space.bytes, freed.bytes),
                               excess(space.inodes, freed.inodes)};
}

/* Marks files of a rank below `spared` until they take as much as `wanted`, and returns that. */
static struct disk_space choose(struct spool_scan *scan, enum rank spared, struct disk_space wanted)
{
    struct disk_space chosen = {0};

    for (enum rank rank = 0; rank < spared; rank++) {
        for (size_t i = 0; i < scan->file_count && is_nonzero(subtract(wanted, chosen)); i++) {
            struct scan_file *file = &scan->files[i];
            if (file->rank == rank && is_removable(file)) {
                file->rank = RANK_CHOSEN;
                chosen.bytes += file->disk_size;
                chosen.inodes++;
            }
        }
    }
    return chosen;
}

static uint64_t min_free_bytes(const struct statvfs *disk, const struct disk_share *min_free)
{
    const double size = (double)disk->f_blocks * (double)disk->f_frsize;

    return (uint64_t)((double)min_free->bytes + size * min_free->percent / 100);
}

static bool read_disk(const struct spool *spool, struct statvfs *disk, struct error *error)
{
    return fstatvfs(spool->dir, disk) == 0 ||
           fail_errno(error, "cannot get the free space of %s", spool->path);
}

bool sweep_disk_room(const struct spool *spool, const struct spool_limits *limits, uint64_t *room,
                     struct error *error)
{
    struct statvfs disk;

    if (!read_disk(spool, &disk, error))
        return false;
    *room =
        excess((uint64_t)disk.f_bavail * disk.f_frsize, min_free_bytes(&disk, &limits->min_free));
    return true;
}

/*
 * min_free asks for the same share of the inodes as of the blocks, and always for enough to publish
 * a second's batches. A file system that has no limit on inodes reports that it has none.
 */
static struct disk_space missing_space(const struct statvfs *disk,
                                       const struct disk_share *min_free, struct disk_space margin)
{
    const double size = (double)disk->f_blocks * (double)disk->f_frsize;
    const double bytes = (double)min_free_bytes(disk, min_free);
    const double share = size > 0 ? MIN(bytes / size, 1) : 0;
    const uint64_t inodes = MAX((uint64_t)(share * (double)disk->f_files), RESERVE_INODES);

    return (struct disk_space){
        .bytes = excess((uint64_t)bytes + margin.bytes, (uint64_t)disk->f_bavail * disk->f_frsize),
        .inodes = disk->f_files > 0 ? excess(inodes + margin.inodes, disk->f_favail) : 0,
    };
}

static bool has_backlog(const struct spool_scan *scan)
{
    for (size_t i = 0; i < scan->names.count; i++) {
        const struct scan_queue *queue = &scan->queues[i];
        if (queue->lag > BEHIND_AGE || (queue->stalled && queue->files > 0))
            return true;
    }
    return false;
}

/* What the queues may take, and what they must give up. */
struct queue_budget {
    uint64_t room;
    bool may_overflow;
    struct disk_space missing; /* of min_free */
};

/* Removes history and archive files for the limits, and says what is left for the queues to do. */
static bool trim_for_space(struct sweep *sweep, const struct spool_scan *scan, uint64_t reserve,
                           struct queue_budget *left, struct error *error)
{
    const struct disk_share *min_free = &sweep->limits->min_free;
    struct disk_space freed;
    struct statvfs disk;

    *left = (struct queue_budget){0};
    if (!read_disk(sweep->spool, &disk, error))
        return false;
    /* The format file, the clock file and each ledger take a block. */
    const uint64_t room = excess((uint64_t)sweep->limits->max_size,
                                 MAX(reserve, allocated(sweep->spool, RESERVE_FILE)) +
                                     (scan->names.count + 2) * disk.f_frsize);
    const uint64_t queued = bound_size(scan, disk.f_frsize);
    const struct disk_space missing = missing_space(&disk, min_free, (struct disk_space){0});
    const struct trim_budget budget = {
        .block_size = MAX(disk.f_frsize, 1),
        .room = excess(room, queued),
        .missing = missing_space(&disk, min_free, HISTORY_MARGIN),
        .at_stake = has_backlog(scan) ? missing : (struct disk_space){0},
        .queued = {queued, scan->file_count},
    };

    sweep->has_ample_room = budget.room >= sweep->trimming->size + AMPLE_ROOM &&
                            !is_nonzero(missing_space(&disk, min_free, AMPLE_MARGIN));
    const bool ok = trim_kept(sweep, scan, &budget, &freed, error);
    *left = (struct queue_budget){room, queued > room, subtract(missing, freed)};
    return ok;
}

bool evict_for_space(struct sweep *sweep, struct spool_scan *scan, struct error *error)
{
    const uint64_t reserve = reserve_size((uint64_t)sweep->limits->max_size);
    struct queue_budget budget;

    if (sweep->sending)
        reserve_fill(sweep->spool, reserve);
    bool ok = trim_for_space(sweep, scan, reserve, &budget, error);
    sweep->short_of_space = is_nonzero(budget.missing);
    if (!sweep->short_of_space && !budget.may_overflow)
        return ok;

    const uint64_t size = measure_files(sweep->spool, scan);
    rank_files(sweep, scan, reserve);
    const struct disk_space freed =
        choose(scan, RANK_SPARED, (struct disk_space){.bytes = excess(size, budget.room)});
    ok = remove_chosen(sweep, scan, LOSS_EVICTED, "the spool reached max_size",
                       FIRST_ERROR(ok, error)) &&
         ok;
    const struct disk_space freed_on_disk =
        choose(scan, RANK_FRESH, subtract(budget.missing, freed));
    ok = remove_chosen(sweep, scan, LOSS_DISK_FULL,
                       budget.missing.bytes > 0 ? "the disk had less than min_free"
                                                : "the disk had fewer free inodes than min_free",
                       FIRST_ERROR(ok, error)) &&
         ok;
    /* History may still hold what has left the queues. */
    if (is_nonzero(freed) || is_nonzero(freed_on_disk))
        ok = trim_for_space(sweep, scan, reserve, &budget, FIRST_ERROR(ok, error)) && ok;
    return ok;
}
