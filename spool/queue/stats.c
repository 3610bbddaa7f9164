#include "spool/queue/stats.h"

#include <unistd.h>

static void add_queue(struct spool_stats *stats, const char *name, bool orphan)
{
    stats->queues = xrealloc(stats->queues, stats->count + 1, sizeof *stats->queues);
    stats->queues[stats->count++] = (struct queue_stats){xstrdup(name), orphan};
}

static void read_queue(struct queue_stats *queue, const struct spool *spool,
                       const struct clock_steps *steps)
{
    /* Another user's lack of permission says nothing about the agent's. */
    const bool is_owner = geteuid() == 0 || geteuid() == spool->owner;
    struct error error;
    bool ok = true;

    for (enum queue_subdir subdir = 0; ok && subdir < SUBDIR_COUNT; subdir++)
        ok = queue_count(spool, queue->name, subdir, steps, &queue->subdirs[subdir], &error);
    ok = ledger_read(spool, queue->name, &queue->ledger, FIRST_ERROR(ok, &error)) && ok;
    if (!ok || (is_owner && !queue_check_writable(spool, queue->name, &error)))
        ledger_set_state(&queue->ledger, QUEUE_DISK_ERROR, error.text);
    queue->loss_age = clock_steps_age(steps, queue->ledger.lost_at);
}

static bool read_queues(struct spool_stats *stats, const struct spool *spool,
                        const struct routes *routes, struct error *error)
{
    struct strlist names = {0};
    struct clock_steps steps;
    const bool ok = spool_list_queues(spool, &names, error);

    clock_steps_load(&steps, spool);
    clock_steps_update(&steps);
    for (size_t i = 0; i < names.count; i++)
        if (!routes_have(routes, names.items[i]))
            add_queue(stats, names.items[i], true);
    for (size_t i = 0; ok && i < stats->count; i++)
        read_queue(&stats->queues[i], spool, &steps);
    strlist_free(&names);
    return ok;
}

bool stats_read(struct spool_stats *stats, const char *spool_dir, const struct routes *routes,
                struct error *error)
{
    struct spool spool;

    *stats = (struct spool_stats){0};
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        for (size_t i = 0; i < routes->queues[stream].count; i++)
            add_queue(stats, routes->queues[stream].items[i], false);
    const bool ok = spool_open(&spool, spool_dir, SPOOL_EXISTING, error)
                        ? read_queues(stats, &spool, routes, error)
                        : error->code == ENOENT;
    spool_close(&spool);
    return ok;
}

void stats_free(struct spool_stats *stats)
{
    for (size_t i = 0; i < stats->count; i++)
        free(stats->queues[i].name);
    free(stats->queues);
    *stats = (struct spool_stats){0};
}
