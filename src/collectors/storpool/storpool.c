#include "collectors/storpool/storpool.h"

#include "base/backoff.h"
#include "base/io/loop.h"
#include "collectors/json/mapper.h"
#include "collectors/json/source.h"
#include "collectors/storpool/adapter.h"
#include "collectors/storpool/health.h"
#include "collectors/storpool/storpool_conf.h"
#include "collectors/storpool/tables.h"
#include "http/url.h"

#define CALL_PREFIX "/ctrl/1.0/"
#define TOKEN_PREFIX "Storpool v1:"

/* Some 40,000 iSCSI sessions. */
#define REPLY_LIMIT (64 * MIB)

/* Some 130,000 volumes and snapshots. */
#define HEALTH_REPLY_LIMIT (128 * MIB)

/* How often `statspool sample` looks whether an adapter that keeps running has printed. */
#define ADAPTER_CHECK_INTERVAL (250 * MILLISECOND)

enum {
    MAX_RETRIES = 5
};

struct storpool_settings {
    struct strlist measurements;
    struct strlist health;
    bool keep_running;
    char *url;
    char *token;
    int64_t timeout;
    struct strlist commands[TABLE_COUNT];
};

static const char *const MEASUREMENTS[] = {
    "disk",     "task",        "template", "iscsisession", "bridgestatus",
    "diskstat", "servicestat", "netstat",  NULL,
};

/* These two are in the same order. */
static const char *const HEALTH_NAMES[] = {"services", "peers", "volumes", "requests", NULL};
static const struct health_report *const HEALTH_REPORTS[] = {&SERVICES_REPORT, &PEERS_REPORT,
                                                             &VOLUMES_REPORT, &REQUESTS_REPORT};

#define COMMAND_OF(name, table)                    \
    .key = name "_command", .type = &COMMAND_TYPE, \
    .offset = offsetof(struct storpool_settings, commands[table])

static const struct setting SETTINGS[] = {
    {SETTING(storpool_settings, measurements, LIST_TYPE),
     "disk task template iscsisession bridgestatus", .words = MEASUREMENTS},
    {SETTING(storpool_settings, health, LIST_TYPE), "services peers volumes requests",
     .words = HEALTH_NAMES},
    {SETTING(storpool_settings, url, URL_TYPE)},
    {SETTING(storpool_settings, token, SECRET_TYPE)},
    {SETTING(storpool_settings, timeout, DURATION_TYPE), "30s", .min = 10 * MILLISECOND,
     .max = HOUR},
    {COMMAND_OF("bridgestatus", TABLE_BRIDGESTATUS), "storpool -B -j remoteBridge status"},
    {COMMAND_OF("diskstat", TABLE_DISKSTAT)},
    {COMMAND_OF("servicestat", TABLE_SERVICESTAT)},
    {COMMAND_OF("netstat", TABLE_NETSTAT)},
    {SETTING(storpool_settings, keep_running, SWITCH_TYPE), "no"},
    {0},
};

/* One measurement. Each is polled separately, so that a failure or a hang affects no other. */
struct storpool_poll {
    struct collector *collector;
    const char *measurement;
    struct json_source source;
    char *url;
    uv_timer_t *retry;
    struct backoff backoff;

    /* It has either a table or a report. */
    const struct storpool_table *table;
    struct mapper mapper;
    bool had_empty_rows;
    const struct health_report *report;
    struct health_writer writer;
};

struct storpool {
    struct http_target target; /* owns its `url` alone */
    struct http_client *client;
    struct storpool_poll polls[TABLE_COUNT + COUNT_OF(HEALTH_REPORTS)];
    size_t poll_count;
    struct adapter adapters[TABLE_COUNT]; /* those that keep running */
    size_t adapter_count;
    uv_timer_t *adapter_check;

    /* The sample in progress. */
    size_t unfinished; /* polls, and the wait for adapters */
    struct buf failures;
    bool partly_succeeded;
};

/* Settings */

static char *api_url(const struct collector_spec *spec)
{
    const struct storpool_settings *settings = spec->settings;
    const struct storpool_node *api = node_section(spec->node, &STORPOOL_API_SECTION);

    return settings->url != NULL ? xstrdup(settings->url) : xformat("http://%s", api->address);
}

static char *api_token(const struct collector_spec *spec)
{
    const struct storpool_settings *settings = spec->settings;
    const struct storpool_node *api = node_section(spec->node, &STORPOOL_API_SECTION);

    return settings->token != NULL ? settings->token : api->token;
}

static bool wants_table(const struct storpool_settings *settings, enum table_id id)
{
    return strlist_has(&settings->measurements, STORPOOL_TABLES[id].mapping.measurement);
}

static bool is_from_adapter(enum table_id id)
{
    return !STORPOOL_TABLES[id].mapping.of_cluster;
}

/* A section that only runs programs is on every node, and may have no access to the API. */
static bool wants_report(const struct storpool_settings *settings, size_t index)
{
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        if (wants_table(settings, id) && STORPOOL_TABLES[id].call != NULL)
            return strlist_has(&settings->health, HEALTH_NAMES[index]);
    return false;
}

static bool check_api(const struct collector_spec *spec, struct error *error)
{
    char *url = api_url(spec);
    const bool is_valid = url_check(url, error);

    free(url);
    if (!is_valid)
        return fail_within(error, "SP_API_HTTP_HOST and SP_API_HTTP_PORT");
    if (api_token(spec) == NULL)
        return fail(error, "the API needs a token: set SP_AUTH_TOKEN in storpool.conf, or "
                           "token or token_file here");
    return true;
}

static bool check_storpool(struct collector_spec *spec, struct error *error)
{
    const struct storpool_settings *settings = spec->settings;
    bool has_adapter = false;

    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        const struct storpool_table *table = &STORPOOL_TABLES[id];
        const char *name = table->mapping.measurement;
        const bool wanted = wants_table(settings, id);
        const bool has_command = settings->commands[id].count > 0;
        if (wanted && table->call != NULL && !check_api(spec, error))
            return false;
        if (wanted && table->call == NULL && !has_command)
            return fail(error, "%s needs %s_command, a program that prints its rows as JSON", name,
                        name);
        if (!wanted && has_command && id != TABLE_BRIDGESTATUS)
            return fail(error, "%s_command is set, but measurements does not name %s", name, name);
        has_adapter |= wanted && is_from_adapter(id);
    }
    if (settings->keep_running && !has_adapter)
        return fail(error, "keep_running is for the adapters of diskstat, servicestat and netstat, "
                           "but measurements names none of them");
    return settings->measurements.count > 0 || fail(error, "measurements is empty");
}

/* Replies */

/* The error object in a reply, which may come with status 200; or NULL. */
static const struct json_node *api_error_in(const struct json_result *result)
{
    const struct json_node *api_error =
        json_node_member(json_node_member(result->documents, "0"), "error");

    return api_error != NULL && api_error->kind != TOKEN_NULL ? api_error : NULL;
}

static const char *string_or(const struct json_node *node, const char *otherwise)
{
    return node != NULL && node->kind == TOKEN_STRING ? node->text : otherwise;
}

static bool describe_api_error(const struct storpool_poll *poll, const struct json_node *api_error,
                               struct error *error)
{
    const struct http_target *target = poll->source.target;
    const char *description = string_or(json_node_member(api_error, "descr"), "no description");
    char *text = xformat("%s: %s", string_or(json_node_member(api_error, "name"), "error"),
                         string_or(api_error, description));
    struct buf quotation = {0};

    http_add_redacted(&quotation, target, target->url, span_of(text));
    error_set(error, 0, "%s", buf_text(&quotation));
    buf_free(&quotation);
    free(text);
    return false;
}

static bool report_empty_rows(struct storpool_poll *poll, struct error *error)
{
    const struct mapper *mapper = &poll->mapper;

    if (poll->table->empty_rows == NULL)
        return mapper_check_empty_rows(mapper, error);
    if (mapper->empty_rows > 0 || poll->had_empty_rows)
        status_info(mapper->collector->status, mapper->mapping->measurement, "%zu of %zu %s",
                    mapper->empty_rows, mapper->rows, poll->table->empty_rows);
    poll->had_empty_rows = mapper->empty_rows > 0;
    return true;
}

static bool write_report(struct storpool_poll *poll, const struct json_node *documents,
                         struct error *error)
{
    const struct json_node *data = json_node_member(json_node_member(documents, "0"), "data");

    if (data == NULL || data->kind != TOKEN_OBJECT)
        return fail(error, "the reply has no object named data");
    return poll->report->write(&poll->writer, data, error);
}

static bool map_result(struct storpool_poll *poll, const struct json_result *result,
                       struct error *error)
{
    const struct json_node *api_error = api_error_in(result);

    if (api_error != NULL)
        return describe_api_error(poll, api_error, error);
    if (result->failure != NULL)
        return fail(error, "%s", result->failure->text);
    if (poll->report != NULL)
        return write_report(poll, result->documents, error);
    if (result->documents->length == 0 && poll->table->mapping.rows != NULL)
        return fail(error, "the reply is empty");
    return mapper_run(&poll->mapper, result->documents, error) && report_empty_rows(poll, error);
}

static void on_retry_due(uv_timer_t *timer)
{
    json_source_read(timer->data);
}

/* Schedules a retry after a transient failure, unless the next sample would come first. */
static bool retry(struct storpool_poll *poll, const struct json_result *result)
{
    const struct collector *collector = poll->collector;
    const struct json_node *transient = json_node_member(api_error_in(result), "transient");
    const int64_t now = clock_mono();

    if (!result->interrupted && !json_node_is_true(transient))
        return false;
    backoff_fail(&poll->backoff, now, 0);
    if (poll->backoff.failures > MAX_RETRIES ||
        poll->backoff.until >= collector->tick.mono + collector->spec->interval)
        return false;
    loop_after(poll->retry, poll->backoff.until - now, on_retry_due);
    return true;
}

/* Notes how one measurement of the sample has fared. `failure` may be NULL. */
static void note_outcome(struct storpool *storpool, const char *measurement, const char *failure)
{
    if (failure == NULL)
        storpool->partly_succeeded = true;
    else
        buf_format(&storpool->failures, "%s%s: %s", storpool->failures.length > 0 ? "; " : "",
                   measurement, failure);
}

static void finish_part(struct collector *collector)
{
    struct storpool *storpool = collector->state;
    struct error error;

    point_flush(collector);
    if (--storpool->unfinished > 0)
        return;
    error_set(&error, 0, "%s", buf_text(&storpool->failures));
    mapper_finish_sample(collector, storpool->failures.length > 0 ? &error : NULL,
                         storpool->partly_succeeded);
}

static void on_read(struct json_source *source, const struct json_result *result)
{
    struct storpool_poll *poll = CONTAINER_OF(source, struct storpool_poll, source);
    struct error error;

    if (retry(poll, result))
        return;
    const bool ok = map_result(poll, result, &error);
    note_outcome(poll->collector->state, poll->measurement, ok ? NULL : error.text);
    finish_part(poll->collector);
}

/* `statspool sample` would otherwise end before a slow adapter's first rows. */
static void on_adapter_check(uv_timer_t *timer)
{
    struct collector *collector = timer->data;
    struct storpool *storpool = collector->state;

    for (size_t i = 0; i < storpool->adapter_count; i++) {
        if (storpool->adapters[i].last_good == 0 && !adapter_has_failed(&storpool->adapters[i])) {
            loop_after(timer, ADAPTER_CHECK_INTERVAL, on_adapter_check);
            return;
        }
    }
    for (size_t i = 0; i < storpool->adapter_count; i++)
        note_outcome(storpool, storpool->adapters[i].mapper.mapping->measurement,
                     adapter_has_failed(&storpool->adapters[i]) ? "its adapter has failed" : NULL);
    finish_part(collector);
}

/* The collector */

static void describe_storpool(const struct collector_spec *spec, struct catalogue *catalogue)
{
    const struct storpool_settings *settings = spec->settings;

    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        if (spec->enabled == COLLECTOR_OFF || wants_table(settings, id))
            storpool_table_describe(id, catalogue);
    for (size_t i = 0; i < COUNT_OF(HEALTH_REPORTS); i++)
        if (spec->enabled == COLLECTOR_OFF || wants_report(settings, i))
            catalogue_add(catalogue, &HEALTH_REPORTS[i]->measurement);
}

static char *call_url(const char *base, const char *call)
{
    char *base_path = url_path(base);
    char *path = xformat("%s" CALL_PREFIX "%s", base_path, call);
    char *url = url_with_path(base, path);

    free(path);
    free(base_path);
    return url;
}

/* `call` is NULL for one that runs a command. */
static struct storpool_poll *add_poll(struct collector *collector, const char *measurement,
                                      const char *call)
{
    struct storpool *storpool = collector->state;
    struct storpool_poll *poll = &storpool->polls[storpool->poll_count++];

    poll->collector = collector;
    poll->measurement = measurement;
    poll->url = call != NULL ? call_url(storpool->target.url, call) : NULL;
    poll->retry = loop_timer(&poll->source);
    poll->source = (struct json_source){
        .target = &storpool->target,
        .client = storpool->client,
        .url = poll->url,
        .token_prefix = TOKEN_PREFIX,
        .size_limit = REPLY_LIMIT,
        .on_read = on_read,
    };
    return poll;
}

static void add_table(struct collector *collector, enum table_id id)
{
    const struct storpool_settings *settings = collector->spec->settings;
    const struct storpool_table *table = &STORPOOL_TABLES[id];
    struct storpool *storpool = collector->state;

    if (settings->keep_running && is_from_adapter(id)) {
        adapter_start(&storpool->adapters[storpool->adapter_count++], collector, &table->mapping,
                      settings->commands[id].items, collector->spec->interval + settings->timeout);
        return;
    }
    struct storpool_poll *poll = add_poll(collector, table->mapping.measurement, table->call);

    poll->table = table;
    poll->mapper = (struct mapper){collector, &table->mapping};
    poll->source.argv = settings->commands[id].items;
}

static void add_report(struct collector *collector, const struct health_report *report)
{
    const struct storpool_settings *settings = collector->spec->settings;
    struct storpool_poll *poll = add_poll(collector, report->measurement.name, report->call);

    poll->report = report;
    poll->writer.collector = collector;
    poll->source.size_limit = HEALTH_REPLY_LIMIT;
    if (!report->takes_timeout)
        return;
    /* StorPool must give up on a silent service before we give up on the call. */
    char *argument =
        xformat("{\"msecsTimeout\":%jd}", (intmax_t)(settings->timeout / 2 / MILLISECOND));
    char *url = url_with_parameter(poll->url, "json", argument);

    free(argument);
    free(poll->url);
    poll->url = url;
    poll->source.url = url;
}

static bool open_storpool(struct collector *collector, struct error *error)
{
    const struct storpool_settings *settings = collector->spec->settings;
    struct storpool *storpool = collector->state;

    (void)error;
    storpool->target = (struct http_target){
        .url = api_url(collector->spec),
        .token = api_token(collector->spec),
        .timeout = settings->timeout,
    };
    storpool->client = http_client_new();
    storpool->adapter_check = loop_timer(collector);
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        if (wants_table(settings, id))
            add_table(collector, id);
    for (size_t i = 0; i < COUNT_OF(HEALTH_REPORTS); i++)
        if (wants_report(settings, i))
            add_report(collector, HEALTH_REPORTS[i]);
    return true;
}

static enum sample_result sample_storpool(struct collector *collector, struct error *error)
{
    struct storpool *storpool = collector->state;

    (void)error;
    storpool->unfinished = storpool->poll_count;
    storpool->failures.length = 0;
    storpool->partly_succeeded = false;
    for (size_t i = 0; i < storpool->adapter_count; i++)
        adapter_clear_old_alerts(&storpool->adapters[i]);
    if (storpool->adapter_count > 0 && collector->tick.interactive) {
        storpool->unfinished++;
        loop_after(storpool->adapter_check, ADAPTER_CHECK_INTERVAL, on_adapter_check);
    }
    if (storpool->unfinished == 0)
        return SAMPLE_DONE;
    for (size_t i = 0; i < storpool->poll_count; i++) {
        storpool->polls[i].backoff = (struct backoff){0};
        json_source_read(&storpool->polls[i].source);
    }
    return SAMPLE_PENDING;
}

static void close_storpool(struct collector *collector)
{
    struct storpool *storpool = collector->state;

    for (size_t i = 0; i < storpool->poll_count; i++) {
        struct storpool_poll *poll = &storpool->polls[i];
        json_source_cancel(&poll->source);
        loop_close(poll->retry);
        mapper_free(&poll->mapper);
        instance_table_free(&poll->writer.listed);
        free(poll->url);
    }
    for (size_t i = 0; i < storpool->adapter_count; i++)
        adapter_stop(&storpool->adapters[i]);
    loop_close(storpool->adapter_check);
    http_client_free(storpool->client);
    free(storpool->target.url);
    buf_free(&storpool->failures);
}

const struct collector_type STORPOOL = {
    .name = "storpool",
    .many = true,
    .describe = describe_storpool,
    .interval = "60s",
    .settings = SETTINGS,
    .settings_size = sizeof(struct storpool_settings),
    .check = check_storpool,
    .sections = (const struct shared_section *const[]){&STORPOOL_API_SECTION, NULL},
    .state_size = sizeof(struct storpool),
    .open = open_storpool,
    .sample = sample_storpool,
    .close = close_storpool,
};
