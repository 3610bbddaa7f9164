#include "pipeline/self_metrics.h"

#include "pipeline/point.h"

/* clang-format off */
#define LOST(reason) {"lost_" reason, RUNNING_TOTAL(NONE), "Points lost for this reason"}

static const struct tag_info TAG_LIST[] = {
    {"endpoint", "On a queue's point"},
    {"queue", "On a queue's point: the endpoint's name, with @rollup for its rollups"},
    {"child", "On a child's point: its name in status"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"backlog_files", GAUGE(NONE), "Files that wait"},
    {"backlog_points", GAUGE(NONE), "Points that wait"},
    {"backlog_bytes", GAUGE(BYTES), "Their size"},
    {"backlog_age", GAUGE(SECONDS), "How long the oldest file has waited"},
    {"aside_points", GAUGE(NONE), "Points in quarantine"},
    {"stalled", FLAG, "1 in any state but ok, behind, dropping and holding"},
    {"sent", RUNNING_TOTAL(NONE), "Points that the server has stored"},
    {"unconfirmed", RUNNING_TOTAL(NONE), "Points that it may have"},
    {"filtered", RUNNING_TOTAL(NONE), "Points that filters dropped"},
    {"lost", RUNNING_TOTAL(NONE), "Points lost for any reason"},
    LOST("expired"), LOST("evicted"), LOST("disk_full"), LOST("unspooled"), LOST("damaged"),
    LOST("refused"), LOST("rejected"), LOST("too_old"),
    {"restarts", RUNNING_TOTAL(NONE), "Restarts of a child after a crash or a hang"},
    {"points", RUNNING_TOTAL(NONE), "Points that a child has collected"},
    {"unspooled", RUNNING_TOTAL(NONE), "Those that it could not write to the spool"},
    {"late_samples", RUNNING_TOTAL(NONE),
     "Samples taken over half an interval late, or not at all"},
    {"troubled", FLAG, "1 while status shows an error for the child"},
    {"spool_stalled_seconds", RUNNING_TOTAL(SECONDS),
     "For the supervisor: all stalls of the spool"},
    {"udp_bad_lines", RUNNING_TOTAL(NONE), "Bad lines that a relay got by UDP"},
    {"udp_dropped", RUNNING_TOTAL(NONE), "Its datagrams that the kernel dropped"},
    {"spool_readable", FLAG,
     "Only on a relay's /metrics: 0 if the spool could not be read", LOWER_IS_WORSE},
    {0},
};

const struct measurement SELF_MEASUREMENTS[] = {
    {SELF_MEASUREMENT, "The agent itself: each queue, and each child",
     TAG_LIST, FIELD_LIST},
    {0},
};
/* clang-format on */

static void report_queue(struct collector *collector, const struct queue_stats *queue)
{
    const struct queue_totals *ready = &queue->subdirs[SUBDIR_READY];
    const struct span name = queue_endpoint(queue->name);
    char *endpoint = xstrndup(name.data, name.length);
    const struct tag tags[] = {{"endpoint", endpoint}, {"queue", queue->name}};

    point_begin_tagged(collector, SELF_MEASUREMENT, tags, COUNT_OF(tags));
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
        point_begin_tagged(collector, SELF_MEASUREMENT, &tag, 1);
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
