#include "agent/status/status_report.h"

#include <math.h>
#include <unistd.h>

#include "agent/admin/client.h"
#include "agent/disk_job.h"
#include "agent/supervisor/child.h"
#include "base/codec/json_build.h"
#include "base/codec/json_read.h"
#include "base/text.h"
#include "history/reader.h"
#include "http/url.h"
#include "pipeline/sink/publisher.h"
#include "spool/queue/stats.h"

/* The longest wait for one file-system call. */
#define CALL_LIMIT (3 * SECOND)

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
    return json_real(round((double)rate * RATE_PRECISION * SECOND / HOUR) / RATE_PRECISION);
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
                     " s:o?, s:o?, s:o?, s:o?, s:o?, s:I, s:I, s:I}",
        "name", queue->name,
        "url", describe_url(config, queue),
        "state", queue->orphan ? "orphan" : QUEUE_STATE_NAMES[ledger->state],
        "since", time_or_null(ledger->since),
        "error", text_or_null(ledger->error),
        "behind_seconds", (json_int_t)(queue->subdirs[SUBDIR_READY].max_age / SECOND),
        "backlog", describe_totals(&queue->subdirs[SUBDIR_READY]),
        "aside", describe_totals(&queue->subdirs[SUBDIR_QUARANTINE]),
        "sent", (json_int_t)ledger->sent,
        "sent_at", time_or_null(ledger->sent_at),
        "lost", describe_losses(ledger),
        "lost_at", time_or_null(ledger->lost_at),
        "last_loss", text_or_null(ledger->last_loss),
        "seconds_since_loss", ledger->lost_at != 0 ? json_integer(queue->loss_age / SECOND) : NULL,
        "retry_at", time_or_null(ledger->retry_at > clock_wall() ? ledger->retry_at : 0),
        "incoming_rate", describe_rate(ledger, ledger->incoming_rate),
        "sending_rate", describe_rate(ledger, ledger->sending_rate),
        "caught_up_at", time_or_null(catch_up_time(queue)),
        "filtered", (json_int_t)ledger->filtered,
        "skipped_fields", (json_int_t)ledger->skipped_fields,
        "unconfirmed", (json_int_t)ledger->unconfirmed);
    // clang-format on
}

/* The text of the alert about a topic among an agent's or a child's notes, or NULL. */
static const char *find_alert(const json_t *owner, const char *topic)
{
    const json_t *note = NULL;
    size_t i = 0;

    json_array_foreach(json_object_get(owner, "notes"), i, note)
        if (strcmp(json_get_text(note, "topic"), topic) == 0)
            return json_get_text(note, "text");
    return NULL;
}

static void set_spool_state(json_t *status, const char *state, const char *error)
{
    json_set_new(status, "spool_state", json_string(state));
    json_set_new(status, "spool_error", error != NULL ? json_printable(error) : json_null());
}

/* The supervisor's alert about the spool is a stall, and a child's is a failure to write. */
static void add_spool_state(json_t *status, bool readable)
{
    const char *alert = find_alert(status, SPOOL_TOPIC);
    const json_t *child = NULL;
    size_t i = 0;

    if (alert != NULL || !readable) {
        struct span text = span_of(alert != NULL ? alert : "its file system does not answer");
        span_strip_prefix(&text, "stalled: ");
        set_spool_state(status, "stalled", text.data);
        return;
    }
    json_array_foreach(json_object_get(status, "children"), i, child)
        if (alert == NULL)
            alert = find_alert(child, SPOOL_TOPIC);
    set_spool_state(status, alert != NULL ? "unwritable" : "ok", alert);
}

/* Why nothing is sending from a queue, or NULL. */
static const char *why_not_sending(const json_t *status, const struct queue_stats *queue)
{
    const json_t *child = NULL;
    size_t i = 0;

    if (!json_is_true(json_object_get(status, "running")))
        return "no agent is running, so nothing is sending";
    json_array_foreach(json_object_get(status, "children"), i, child) {
        struct span name = span_of(json_get_text(child, "name"));
        const char *state = json_get_text(child, "state");
        if (!span_strip_prefix(&name, "sender ") || !span_equal(name, queue_endpoint(queue->name)))
            continue;
        if (strcmp(state, "restarting") == 0 || strcmp(state, "hung") == 0)
            return "its sender is not running, so nothing is sending";
        /* The alert lasts until a successor has lived for some seconds. */
        if (find_alert(child, CHILD_EXIT_TOPIC) != NULL && queue->subdirs[SUBDIR_READY].files > 0)
            return "its sender has died, and has not worked since";
    }
    return NULL;
}

/* A ledger has the state that its sender last wrote. A failure there stands; "ok" may not. */
static void correct_state(json_t *endpoint, const json_t *status, const struct queue_stats *queue)
{
    const char *idle = why_not_sending(status, queue);
    const char *spool_error = json_get_string(status, "spool_error");

    json_set_new(endpoint, "sending", json_boolean(idle == NULL && !queue->orphan));
    if (queue->orphan || queue_state_is_stalled(queue->ledger.state) ||
        (idle == NULL && spool_error == NULL))
        return;
    json_set_new(
        endpoint, "state",
        json_string(spool_error != NULL ? QUEUE_STATE_NAMES[QUEUE_DISK_ERROR] : "stopped"));
    json_set_new(endpoint, "error", json_printable(spool_error != NULL ? spool_error : idle));
    json_set_new(endpoint, "since", json_null());
}

/* The alerts that the janitor would have, if an agent were running. */
static json_t *describe_unrecovered(const struct node *node)
{
    json_t *notes = check_alloc(json_array());

    for (size_t i = 0; i < node->section_count; i++) {
        const struct shared_section *type = node->sections[i].type;
        if (type->describe_unrecovered == NULL)
            continue;
        char *text = type->describe_unrecovered(node->sections[i].values);
        if (text != NULL)
            json_append_new(notes, json_pack("{s:s, s:o, s:b, s:n}", "topic", type->name, "text",
                                             json_printable(text), "trouble", true, "since"));
        free(text);
    }
    return notes;
}

/* `agent` is NULL if none runs, and `stats` if the spool cannot be read. */
static json_t *describe(const struct config *config, json_t *agent, const struct spool_stats *stats)
{
    json_t *status = check_alloc(json_pack("{s:b, s:o}", "running", agent != NULL, "spool",
                                           json_printable(config->spool_dir)));
    json_t *endpoints = check_alloc(json_array());
    const char *key = NULL;
    json_t *value = NULL;

    json_set_new(status, "children", json_array());
    json_set_new(status, "notes", json_array());
    json_object_foreach(agent, key, value)
        json_set_new(status, key, json_incref(value));
    if (agent == NULL && stats != NULL)
        json_set_new(status, "notes", describe_unrecovered(&config->node));
    json_set_new(status, "settings_error",
                 config->problem != NULL ? json_printable(config->problem) : json_null());
    json_set_new(status, "settings_incomplete", json_boolean(config->incomplete));
    add_spool_state(status, stats != NULL);
    for (size_t i = 0; stats != NULL && i < stats->count; i++) {
        json_t *endpoint = check_alloc(describe_queue(config, &stats->queues[i]));
        correct_state(endpoint, status, &stats->queues[i]);
        json_append_new(endpoints, endpoint);
    }
    json_set_new(status, "endpoints", endpoints);
    json_set_new(status, "archive", json_null());
    return status;
}

static json_t *describe_start(struct time_range range)
{
    return range.first <= range.last ? json_string(text_time(range.first).text) : NULL;
}

/* An archive that cannot be read is the recorder's to report, and is shown as none. */
static json_t *with_archive(json_t *status, const struct config *config)
{
    struct history_extent extent;

    if (config->routes.archive && history_extent(config->spool_dir, true, &extent, IGNORE_ERROR))
        json_set_new(status, "archive",
                     json_pack("{s:o?, s:o?, s:I}", "seconds_since", describe_start(extent.seconds),
                               "minutes_since", describe_start(extent.minutes), "bytes",
                               (json_int_t)extent.archive_size));
    return status;
}

static void write_document(json_t *document)
{
    struct buf line = {0};

    json_add_line(&line, check_alloc(document));
    file_write_fd(STDOUT_FILENO, buf_span(&line));
    buf_free(&line);
}

/*
 * Runs in a disk job. Before each step that may hang, it writes the document that is true if that
 * step never returns. So the last line that arrives is the right one.
 */
static void write_documents(const void *context)
{
    const struct config *config = context;
    struct spool_stats stats = {0};
    struct stat socket_file;
    struct error error;

    write_document(describe(config, NULL, NULL));
    /* The socket is usually in the spool. Once its path is cached, connecting does not block. */
    fs_call_begin();
    stat(config->admin_socket, &socket_file);
    fs_call_end();
    json_t *agent = admin_request(config->admin_socket, "status", &error);
    bool ok = agent != NULL || error.code == ESRCH;
    if (ok) {
        write_document(describe(config, agent, NULL));
        ok = stats_read(&stats, config->spool_dir, &config->routes, &error);
    }
    write_document(ok ? with_archive(describe(config, agent, &stats), config)
                      : json_pack("{s:o}", "error", json_printable(error.text)));
    json_decref(agent);
    stats_free(&stats);
}

json_t *status_report_make(const struct config *config, struct error *error)
{
    struct disk_job job;
    struct span last = span_of("");

    if (!disk_job_start(&job, write_documents, config, error))
        return NULL;
    disk_job_wait(&job, CALL_LIMIT);
    for (struct span rest = buf_span(&job.output), line; span_next(&rest, '\n', &line);)
        last = line;
    json_t *report = json_loadb(last.data, last.length, 0, NULL);
    disk_job_end(&job);
    if (report != NULL && json_get_string(report, "error") == NULL)
        return report;
    error_set(error, 0, "%s",
              report != NULL ? json_get_string(report, "error") : "cannot read the spool");
    json_decref(report);
    return NULL;
}
