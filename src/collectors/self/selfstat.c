#include "collectors/self/selfstat.h"

#include "pipeline/point.h"
#include "spool/stats.h"

struct watched {
    const char *spool_path;
    const struct routes *routes;
};

void selfstat_watch(struct collector_spec *spec, const char *spool_path,
                    const struct routes *routes)
{
    *(struct watched *)spec->settings = (struct watched){spool_path, routes};
}

static void begin(struct collector *collector, const struct tag *tags, size_t count)
{
    struct buf key = {0};

    point_key(collector, &key, SELFSTAT.name, TAGS_OF_NODE, tags, count);
    point_begin(collector, &key);
    buf_free(&key);
}

static void report_queue(struct collector *collector, const struct queue_survey *queue)
{
    const struct tally *ready = &queue->shelves[SHELF_READY];
    const struct span name = queue_endpoint(queue->name);
    char *endpoint = xstrndup(name.data, name.length);
    const struct tag tags[] = {{"endpoint", endpoint}, {"queue", queue->name}};

    begin(collector, tags, COUNT_OF(tags));
    point_whole(collector, "backlog_files", ready->files);
    point_whole(collector, "backlog_points", ready->points);
    point_whole(collector, "backlog_bytes", ready->bytes);
    point_rounded(collector, "backlog_age", (double)survey_age(queue, clock_wall()) / SECOND);
    point_whole(collector, "aside_points", queue->shelves[SHELF_ASIDE].points);
    point_whole(collector, "stalled", queue->orphan || ledger_stalled(&queue->ledger));
    point_whole(collector, "sent", queue->ledger.sent);
    point_whole(collector, "lost", ledger_lost(&queue->ledger));
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++) {
        char *field = xformat("lost_%s", LOSS_NAMES[loss]);
        point_whole(collector, field, queue->ledger.lost[loss]);
        free(field);
    }
    point_end(collector);
    free(endpoint);
}

static void report_child(struct collector *collector, const struct record *record)
{
    /* The supervisor may be renaming the record. */
    char *name = xstrndup(record->name, sizeof record->name - 1);
    const struct tag tag = {"child", name};

    if (name[0] != '\0') {
        begin(collector, &tag, 1);
        point_whole(collector, "restarts", record->restarts);
        point_whole(collector, "points", record->points);
        point_whole(collector, "late_samples", record->late);
        point_whole(collector, "unspooled", record->lost);
        point_whole(collector, "troubled", record_troubled(record));
        point_end(collector);
    }
    free(name);
}

static enum sample_result sample_self(struct collector *collector, struct error *error)
{
    const struct watched *watched = collector->spec->settings;
    const struct board *board = board_get();
    struct survey survey;
    const bool ok = survey_take(&survey, watched->spool_path, watched->routes, error);

    for (size_t i = 0; ok && i < survey.count; i++)
        report_queue(collector, &survey.queues[i]);
    for (size_t i = 0; board != NULL && i < board->count; i++)
        report_child(collector, &board->records[i]);
    survey_free(&survey);
    return ok ? SAMPLE_DONE : SAMPLE_FAILED;
}

const struct collector_type SELFSTAT = {
    .name = "statspool",
    .interval = "10s",
    .settings_size = sizeof(struct watched),
    .sample = sample_self,
};
