#include "spool/sweep.h"

#include "base/clock.h"
#include "spool/evict.h"
#include "spool/join.h"
#include "spool/publish.h"

/* ext4 never shrinks a folder, and a sender would list the empty husk of a backlog for ever. */
#define BLOATED_FOLDER ((off_t)(64 * KIB))

/* Whoever next needs the shelf makes it again. If a file has arrived meanwhile, rmdir refuses. */
static bool drop_bloated_shelf(const struct spool *spool, const char *queue, struct error *error)
{
    const struct place shelf = queue_shelf_place(queue, SHELF_READY);
    struct stat status;

    return (disk_stat(spool, shelf.text, &status, error) &&
            (status.st_size < BLOATED_FOLDER || disk_rmdir(spool, shelf.text, error))) ||
           error->code == ENOENT || error->code == ENOTEMPTY;
}

/* An orphan stays in sight for a while after its last loss, so that its losses can be read. */
static bool is_forgotten(const struct sweep *sweep, const struct census_queue *queue)
{
    return queue->orphan && queue->files == 0 &&
           sweep->now - queue->ledger.lost_at > MAX(sweep->limits->max_age[LANE_POINTS], DAY);
}

static bool tidy_queues(const struct sweep *sweep, const struct census *census, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < census->names.count; i++) {
        const struct census_queue *queue = &census->queues[i];
        if (is_forgotten(sweep, queue))
            ok = queue_delete(sweep->spool, queue->name, error);
        else if (queue->oldest == INT64_MAX)
            ok = drop_bloated_shelf(sweep->spool, queue->name, error);
    }
    return ok;
}

bool sweep_spool(struct sweep *sweep, struct error *error)
{
    struct census census;
    struct error later;

    /* Each step reports into `error` only until one has failed. */
    bool ok = publish_leftovers(sweep->spool, sweep->routes, error);
    ok = census_take(&census, sweep->spool, sweep->routes, ok ? error : &later) && ok;
    ok = evict_expired(sweep, &census, ok ? error : &later) && ok;
    ok = evict_for_space(sweep, &census, ok ? error : &later) && ok;
    ok = (sweep->short_of_space || join_small_files(sweep, &census, ok ? error : &later)) && ok;
    ok = tidy_queues(sweep, &census, ok ? error : &later) && ok;
    census_free(&census);
    return ok;
}
