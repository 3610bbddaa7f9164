#include "spool/stats.h"

static void add_queue(struct survey *survey, const char *name, bool orphan)
{
    survey->queues = xrealloc(survey->queues, survey->count + 1, sizeof *survey->queues);
    survey->queues[survey->count++] = (struct queue_survey){xstrdup(name), orphan};
}

static bool read_queues(struct survey *survey, const struct spool *spool,
                        const struct routes *routes, struct error *error)
{
    struct strlist names = {0};
    bool ok = spool_list_queues(spool, &names, error);

    for (size_t i = 0; i < names.count; i++)
        if (!routes_have(routes, names.items[i]))
            add_queue(survey, names.items[i], true);
    for (size_t i = 0; ok && i < survey->count; i++) {
        struct queue_survey *queue = &survey->queues[i];
        for (enum shelf shelf = 0; ok && shelf < SHELF_COUNT; shelf++)
            ok = queue_tally(spool, queue->name, shelf, &queue->shelves[shelf], error);
        ok = ok && ledger_read(spool, queue->name, &queue->ledger, error);
    }
    strlist_free(&names);
    return ok;
}

bool survey_take(struct survey *survey, const char *spool_path, const struct routes *routes,
                 struct error *error)
{
    struct spool spool;

    *survey = (struct survey){0};
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        for (size_t i = 0; i < routes->queues[lane].count; i++)
            add_queue(survey, routes->queues[lane].items[i], false);
    const bool ok = spool_open(&spool, spool_path, SPOOL_LOOK, error)
                        ? read_queues(survey, &spool, routes, error)
                        : error->code == ENOENT;
    spool_close(&spool);
    return ok;
}

void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        free(survey->queues[i].name);
    free(survey->queues);
    *survey = (struct survey){0};
}

int64_t survey_age(const struct queue_survey *queue, int64_t now)
{
    const struct tally *ready = &queue->shelves[SHELF_READY];

    return ready->files > 0 ? MAX(now - ready->oldest, 0) : 0;
}
