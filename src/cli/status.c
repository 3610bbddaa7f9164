/* statspool status: one JSON document, printed as it is or by status_text. */
#include "agent/admin/protocol.h"
#include "base/clock.h"
#include "base/json_build.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/status_text.h"
#include "http/url.h"
#include "spool/stats.h"

/* NULL, which becomes null, for what is not there. */
static json_t *time_or_null(int64_t wall)
{
    return wall != 0 ? json_string(text_time(wall).text) : NULL;
}

static json_t *text_or_null(const char *text)
{
    return text[0] != '\0' ? jsonmake_text(text) : NULL;
}

static json_t *describe_url(const struct config *config, const struct queue_survey *queue)
{
    if (queue->orphan)
        return NULL;
    const struct endpoint *endpoint = config_find_endpoint(config, queue_endpoint(queue->name));
    char *masked = url_masked(queue_lane(queue->name) == LANE_ROLLUPS ? endpoint->rollup_url
                                                                      : endpoint->target.url);
    json_t *url = jsonmake_text(masked);
    free(masked);
    return url;
}

static json_t *describe_shelf(const struct tally *tally)
{
    return json_pack("{s:I, s:I, s:I, s:o?}", "files", (json_int_t)tally->files, "points",
                     (json_int_t)tally->points, "bytes", (json_int_t)tally->bytes, "oldest",
                     time_or_null(tally->oldest));
}

static json_t *describe_losses(const struct ledger *ledger)
{
    json_t *losses = must_have(json_object());

    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        jsonmake_set(losses, LOSS_NAMES[loss], json_integer((json_int_t)ledger->lost[loss]));
    return losses;
}

static json_t *describe_queue(const struct config *config, const struct queue_survey *queue)
{
    const struct ledger *ledger = &queue->ledger;

    // clang-format off
    return json_pack("{s:s, s:o?, s:s, s:o?, s:o?, s:I, s:o, s:o, s:I, s:o?, s:o, s:o?, s:o?}",
        "name", queue->name,
        "url", describe_url(config, queue),
        "state", queue->orphan ? "orphan" : QUEUE_STATE_NAMES[ledger->state],
        "since", time_or_null(ledger->since),
        "error", text_or_null(ledger->trouble),
        "behind_seconds", (json_int_t)(survey_age(queue, clock_wall()) / SECOND),
        "backlog", describe_shelf(&queue->shelves[SHELF_READY]),
        "aside", describe_shelf(&queue->shelves[SHELF_ASIDE]),
        "sent", (json_int_t)ledger->sent,
        "sent_at", time_or_null(ledger->sent_at),
        "lost", describe_losses(ledger),
        "lost_at", time_or_null(ledger->lost_at),
        "last_loss", text_or_null(ledger->last_loss));
    // clang-format on
}

/* It takes the reference to `agent`, which is NULL if none runs. */
static json_t *describe(const struct config *config, json_t *agent, const struct survey *survey)
{
    json_t *status = must_have(json_pack("{s:b, s:o}", "running", agent != NULL, "spool",
                                         jsonmake_text(config->spool_dir)));
    json_t *endpoints = must_have(json_array());
    const char *key = NULL;
    json_t *value = NULL;

    jsonmake_set(status, "children", json_array());
    json_object_foreach(agent, key, value)
        jsonmake_set(status, key, json_incref(value));
    for (size_t i = 0; i < survey->count; i++)
        jsonmake_append(endpoints, describe_queue(config, &survey->queues[i]));
    jsonmake_set(status, "endpoints", endpoints);
    json_decref(agent);
    return status;
}

static enum exit_status run_status(struct invocation *invocation, struct error *error)
{
    const struct config *config = invocation->config;
    struct survey survey = {0};
    json_t *agent = admin_request(config->admin_socket, "status", error);
    const bool ok = (agent != NULL || error->code == ESRCH) &&
                    survey_take(&survey, config->spool_dir, &config->routes, error);
    json_t *status = describe(config, agent, &survey);

    if (ok && flag_value(invocation, "json") != NULL)
        output_json(json_incref(status));
    else if (ok)
        status_print(status);
    json_decref(status);
    survey_free(&survey);
    return exit_status_of(ok);
}

const struct command STATUS_COMMAND = {
    .name = "status",
    .summary = "Show the children, and each endpoint's backlog, trouble and losses",
    .flags = {{"json", NULL, "for scripts"}},
    .run = run_status,
};
