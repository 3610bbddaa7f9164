#include "collectors/self/selfstat.h"

#include "pipeline/point.h"
#include "spool/stats.h"

struct selfstat_settings {
    const char *spool_dir;
    const struct routes *routes;
};

void selfstat_watch(struct collector_spec *spec, const char *spool_dir, const struct routes *routes)
{
    *(struct selfstat_settings *)spec->settings = (struct selfstat_settings){spool_dir, routes};
}

static void begin(struct collector *collector, const struct tag *tags, size_t count)
{
    struct buf key = {0};

    point_key(collector, &key, SELFSTAT.name, TAGS_OF_NODE, tags, count);
    point_begin(collector, &key);
    buf_free(&key);
}

static void report_queue(struct collector *collector, const struct queue_stats *queue)
{
    const struct queue_totals *ready = &queue->subdirs[SUBDIR_READY];
    const struct span name = queue_endpoint(queue->name);
    char *endpoint = xstrndup(name.data, name.length);
    const struct tag tags[] = {{"endpoint", endpoint}, {"queue", queue->name}};

    begin(collector, tags, COUNT_OF(tags));
    point_unsigned(collector, "backlog_files", ready->files);
    point_unsigned(collector, "backlog_points", ready->points);
    point_unsigned(collector, "backlog_bytes", ready->bytes);
    point_rounded(collector, "backlog_age",
                  (double)stats_backlog_age(queue, clock_wall()) / SECOND);
    point_unsigned(collector, "aside_points", queue->subdirs[SUBDIR_QUARANTINE].points);
    point_unsigned(collector, "stalled",
                   queue->orphan || queue_state_is_stalled(queue->ledger.state));
    point_unsigned(collector, "sent", queue->ledger.sent);
    point_unsigned(collector, "lost", ledger_lost(&queue->ledger));
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++) {
        char *field = xformat("lost_%s", LOSS_NAMES[loss]);
        point_unsigned(collector, field, queue->ledger.lost[loss]);
        free(field);
    }
    point_end(collector);
    free(endpoint);
}

static void report_child(struct collector *collector, const struct status_slot *status)
{
    /* The supervisor may be renaming the slot. */
    char *name = xstrndup(status->name, sizeof status->name - 1);
    const struct tag tag = {"child", name};

    if (name[0] != '\0') {
        begin(collector, &tag, 1);
        point_unsigned(collector, "restarts", status->restarts);
        point_unsigned(collector, "points", status->points);
        point_unsigned(collector, "late_samples", status->late);
        point_unsigned(collector, "unspooled", status->lost);
        point_unsigned(collector, "troubled", status_has_alert(status));
        point_end(collector);
    }
    free(name);
}

static enum sample_result sample_self(struct collector *collector, struct error *error)
{
    const struct selfstat_settings *settings = collector->spec->settings;
    const struct status_table *status_table = status_table_get();
    struct spool_stats stats;
    const bool ok = stats_read(&stats, settings->spool_dir, settings->routes, error);

    for (size_t i = 0; ok && i < stats.count; i++)
        report_queue(collector, &stats.queues[i]);
    for (size_t i = 0; status_table != NULL && i < status_table->count; i++)
        report_child(collector, &status_table->slots[i]);
    stats_free(&stats);
    return ok ? SAMPLE_DONE : SAMPLE_FAILED;
}

const struct collector_type SELFSTAT = {
    .name = "statspool",
    .interval = "10s",
    .settings_size = sizeof(struct selfstat_settings),
    .sample = sample_self,
};
