#include "pipeline/self_metrics.h"

#include "pipeline/point.h"

static void begin(struct collector *collector, const struct tag *tags, size_t count)
{
    struct buf key = {0};

    point_key(collector, &key, SELF_MEASUREMENT, TAGS_OF_NODE, tags, count);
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
    point_rounded(collector, "backlog_age", (double)ready->max_age / SECOND);
    point_unsigned(collector, "aside_points", queue->subdirs[SUBDIR_QUARANTINE].points);
    point_unsigned(collector, "stalled",
                   queue->orphan || queue_state_is_stalled(queue->ledger.state));
    point_unsigned(collector, "filtered", queue->ledger.filtered);
    point_unsigned(collector, "sent", queue->ledger.sent);
    point_unsigned(collector, "unconfirmed", queue->ledger.unconfirmed);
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
        if (status->udp.enabled != 0) {
            point_unsigned(collector, "udp_bad_lines", status->udp.bad_lines);
            point_unsigned(collector, "udp_dropped", status->udp.dropped);
        }
        point_unsigned(collector, "filtered", status->filtered);
        point_unsigned(collector, "late_samples", status->late);
        point_unsigned(collector, "unspooled", status->lost);
        point_unsigned(collector, "troubled", status_has_alert(status));
        if (strcmp(name, "supervisor") == 0)
            point_rounded(collector, "spool_stalled_seconds",
                          (double)status->spool_stalled / SECOND);
        point_end(collector);
    }
    free(name);
}

void self_metrics_write(struct collector *collector, const struct spool_stats *stats)
{
    const struct status_table *status_table = status_table_get();

    for (size_t i = 0; stats != NULL && i < stats->count; i++)
        report_queue(collector, &stats->queues[i]);
    for (size_t i = 0; status_table != NULL && i < STATUS_SLOT_LIMIT && i < status_table->count;
         i++)
        report_child(collector, &status_table->slots[i]);
}
