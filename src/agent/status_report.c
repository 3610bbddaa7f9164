#include "agent/status_report.h"

#include <math.h>

#include "agent/admin/client.h"
#include "base/json_build.h"
#include "base/text.h"
#include "http/url.h"
#include "spool/stats.h"

#define RATE_PRECISION 1000
#define MAX_CATCH_UP (3650 * DAY)

/* NULL, which becomes null, for what is not there. */
static json_t *time_or_null(int64_t wall)
{
    return wall != 0 ? json_string(text_time(wall).text) : NULL;
}

static json_t *text_or_null(const char *text)
{
    return text[0] != '\0' ? json_printable(text) : NULL;
}

static json_t *describe_url(const struct config *config, const struct queue_stats *queue)
{
    if (queue->orphan)
        return NULL;
    const struct endpoint *endpoint = config_find_endpoint(config, queue_endpoint(queue->name));
    char *masked = url_masked(queue_stream(queue->name) == STREAM_ROLLUPS ? endpoint->rollup_url
                                                                          : endpoint->target.url);
    json_t *url = json_printable(masked);
    free(masked);
    return url;
}

static json_t *describe_totals(const struct queue_totals *totals)
{
    return json_pack("{s:I, s:I, s:I, s:o?}", "files", (json_int_t)totals->files, "points",
                     (json_int_t)totals->points, "bytes", (json_int_t)totals->bytes, "oldest",
                     time_or_null(totals->oldest));
}

static json_t *describe_losses(const struct ledger *ledger)
{
    json_t *losses = check_alloc(json_object());

    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        json_set_new(losses, LOSS_NAMES[loss], json_integer((json_int_t)ledger->lost[loss]));
    return losses;
}

/* A rate in points a second, from the ledger's points an hour. */
static json_t *describe_rate(const struct ledger *ledger, uint64_t rate)
{
    if (ledger->incoming_rate == 0 && ledger->sending_rate == 0)
        return NULL;
    return json_real(round((double)rate * RATE_PRECISION / (double)(HOUR / SECOND)) /
                     RATE_PRECISION);
}

/* When the backlog will be gone at the present rates, or 0 if it is not shrinking. */
static int64_t catch_up_time(const struct queue_stats *queue)
{
    const struct ledger *ledger = &queue->ledger;

    if (ledger->sending_rate <= ledger->incoming_rate)
        return 0;
    const double hours = (double)queue->subdirs[SUBDIR_READY].points /
                         (double)(ledger->sending_rate - ledger->incoming_rate);
    return clock_wall() + (int64_t)MIN(hours * (double)HOUR, (double)MAX_CATCH_UP);
}

static json_t *describe_queue(const struct config *config, const struct queue_stats *queue)
{
    const struct ledger *ledger = &queue->ledger;

    // clang-format off
    return json_pack("{s:s, s:o?, s:s, s:o?, s:o?, s:I, s:o, s:o, s:I, s:o?, s:o, s:o?, s:o?,"
                     " s:o?, s:o?, s:o?, s:o?, s:I}",
        "name", queue->name,
        "url", describe_url(config, queue),
        "state", queue->orphan ? "orphan" : QUEUE_STATE_NAMES[ledger->state],
        "since", time_or_null(ledger->since),
        "error", text_or_null(ledger->error),
        "behind_seconds", (json_int_t)(stats_backlog_age(queue, clock_wall()) / SECOND),
        "backlog", describe_totals(&queue->subdirs[SUBDIR_READY]),
        "aside", describe_totals(&queue->subdirs[SUBDIR_QUARANTINE]),
        "sent", (json_int_t)ledger->sent,
        "sent_at", time_or_null(ledger->sent_at),
        "lost", describe_losses(ledger),
        "lost_at", time_or_null(ledger->lost_at),
        "last_loss", text_or_null(ledger->last_loss),
        "retry_at", time_or_null(ledger->retry_at > clock_wall() ? ledger->retry_at : 0),
        "incoming_rate", describe_rate(ledger, ledger->incoming_rate),
        "sending_rate", describe_rate(ledger, ledger->sending_rate),
        "caught_up_at", time_or_null(catch_up_time(queue)),
        "skipped_fields", (json_int_t)ledger->skipped_fields);
    // clang-format on
}

/* It takes the reference to `agent`, which is NULL if none runs. */
static json_t *describe(const struct config *config, json_t *agent, const struct spool_stats *stats)
{
    json_t *status = check_alloc(json_pack("{s:b, s:o}", "running", agent != NULL, "spool",
                                           json_printable(config->spool_dir)));
    json_t *endpoints = check_alloc(json_array());
    const char *key = NULL;
    json_t *value = NULL;

    json_set_new(status, "children", json_array());
    json_object_foreach(agent, key, value)
        json_set_new(status, key, json_incref(value));
    for (size_t i = 0; i < stats->count; i++)
        json_append_new(endpoints, describe_queue(config, &stats->queues[i]));
    json_set_new(status, "endpoints", endpoints);
    json_decref(agent);
    return status;
}

json_t *status_report_make(const struct config *config, struct error *error)
{
    struct spool_stats stats = {0};
    json_t *agent = admin_request(config->admin_socket, "status", error);
    json_t *report = NULL;

    if (agent == NULL && error->code != ESRCH)
        return NULL;
    if (stats_read(&stats, config->spool_dir, &config->routes, error))
        report = describe(config, json_incref(agent), &stats);
    json_decref(agent);
    stats_free(&stats);
    return report;
}
