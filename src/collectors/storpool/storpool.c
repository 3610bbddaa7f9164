#include "collectors/storpool/storpool.h"

#include "base/backoff.h"
#include "base/io/loop.h"
#include "collectors/json/mapper.h"
#include "collectors/json/source.h"
#include "collectors/storpool/storpool_conf.h"
#include "collectors/storpool/tables.h"
#include "http/url.h"

#define CALL_PREFIX "/ctrl/1.0/"
#define TOKEN_PREFIX "Storpool v1:"

/* Some 40,000 iSCSI sessions. */
#define REPLY_LIMIT (64 * MIB)

enum {
    MAX_RETRIES = 5
};

struct storpool_settings {
    struct strlist measurements;
    char *url;
    char *token;
    int64_t timeout;
    struct strlist commands[TABLE_COUNT];
};

static const char *const MEASUREMENTS[] = {
    "disk",     "task",        "template", "iscsisession", "bridgestatus",
    "diskstat", "servicestat", "netstat",  NULL,
};

#define COMMAND_OF(name, table)                    \
    .key = name "_command", .type = &COMMAND_TYPE, \
    .offset = offsetof(struct storpool_settings, commands[table])

static const struct setting SETTINGS[] = {
    {SETTING(storpool_settings, measurements, LIST_TYPE),
     "disk task template iscsisession bridgestatus", .words = MEASUREMENTS},
    {SETTING(storpool_settings, url, URL_TYPE)},
    {SETTING(storpool_settings, token, SECRET_TYPE)},
    {SETTING(storpool_settings, timeout, DURATION_TYPE), "30s", .min = 10 * MILLISECOND,
     .max = HOUR},
    {COMMAND_OF("bridgestatus", TABLE_BRIDGESTATUS), "storpool -B -j remoteBridge status"},
    {COMMAND_OF("diskstat", TABLE_DISKSTAT)},
    {COMMAND_OF("servicestat", TABLE_SERVICESTAT)},
    {COMMAND_OF("netstat", TABLE_NETSTAT)},
    {0},
};

/* One measurement. Each is polled separately, so that a failure or a hang affects no other. */
struct storpool_poll {
    const struct storpool_table *table;
    struct json_source source;
    struct mapper mapper;
    char *url;
    uv_timer_t *retry;
    struct backoff backoff;
    bool had_empty_rows;
};

struct storpool {
    struct http_target target; /* owns its `url` alone */
    struct http_client *client;
    struct storpool_poll polls[TABLE_COUNT];
    size_t poll_count;

    /* The sample in progress. */
    size_t unfinished; /* polls */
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

    for (size_t id = 0; id < TABLE_COUNT; id++) {
        const struct storpool_table *table = &STORPOOL_TABLES[id];
        const char *name = table->mapping.measurement;
        const bool wanted = strlist_has(&settings->measurements, name);
        const bool has_command = settings->commands[id].count > 0;
        if (wanted && table->call != NULL && !check_api(spec, error))
            return false;
        if (wanted && table->call == NULL && !has_command)
            return fail(error, "%s needs %s_command, a program that prints its rows as JSON", name,
                        name);
        if (!wanted && has_command && id != TABLE_BRIDGESTATUS)
            return fail(error, "%s_command is set, but measurements does not name %s", name, name);
    }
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
        return mapper->empty_rows == 0 || fail(error, "%zu of %zu rows have none of its fields",
                                               mapper->empty_rows, mapper->rows);
    if (mapper->empty_rows > 0 || poll->had_empty_rows)
        status_info(mapper->collector->status, mapper->mapping->measurement, "%zu of %zu %s",
                    mapper->empty_rows, mapper->rows, poll->table->empty_rows);
    poll->had_empty_rows = mapper->empty_rows > 0;
    return true;
}

static bool map_result(struct storpool_poll *poll, const struct json_result *result,
                       struct error *error)
{
    const struct json_node *api_error = api_error_in(result);

    if (api_error != NULL)
        return describe_api_error(poll, api_error, error);
    if (result->failure != NULL)
        return fail(error, "%s", result->failure->text);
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
    const struct collector *collector = poll->mapper.collector;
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

static void on_read(struct json_source *source, const struct json_result *result)
{
    struct storpool_poll *poll = CONTAINER_OF(source, struct storpool_poll, source);
    struct collector *collector = poll->mapper.collector;
    struct storpool *storpool = collector->state;
    struct error error;

    if (retry(poll, result))
        return;
    if (map_result(poll, result, &error))
        storpool->partly_succeeded = true;
    else
        buf_format(&storpool->failures, "%s%s: %s", storpool->failures.length > 0 ? "; " : "",
                   poll->table->mapping.measurement, error.text);
    point_flush(collector);
    if (--storpool->unfinished > 0)
        return;
    error_set(&error, 0, "%s", buf_text(&storpool->failures));
    mapper_finish_sample(collector, storpool->failures.length > 0 ? &error : NULL,
                         storpool->partly_succeeded);
}

/* The collector */

static void describe_storpool(const struct collector_spec *spec, struct catalogue *catalogue)
{
    const struct storpool_settings *settings = spec->settings;

    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        if (spec->enabled == COLLECTOR_OFF ||
            strlist_has(&settings->measurements, STORPOOL_TABLES[id].mapping.measurement))
            storpool_table_describe(id, catalogue);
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

static void add_poll(struct collector *collector, const struct storpool_table *table,
                     const struct strlist *command)
{
    struct storpool *storpool = collector->state;
    struct storpool_poll *poll = &storpool->polls[storpool->poll_count++];

    poll->table = table;
    poll->url = table->call != NULL ? call_url(storpool->target.url, table->call) : NULL;
    poll->mapper = (struct mapper){collector, &table->mapping};
    poll->retry = loop_timer(&poll->source);
    poll->source = (struct json_source){
        .target = &storpool->target,
        .client = storpool->client,
        .url = poll->url,
        .token_prefix = TOKEN_PREFIX,
        .argv = command->items,
        .size_limit = REPLY_LIMIT,
        .on_read = on_read,
    };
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
    for (size_t id = 0; id < TABLE_COUNT; id++)
        if (strlist_has(&settings->measurements, STORPOOL_TABLES[id].mapping.measurement))
            add_poll(collector, &STORPOOL_TABLES[id], &settings->commands[id]);
    return true;
}

static enum sample_result sample_storpool(struct collector *collector, struct error *error)
{
    struct storpool *storpool = collector->state;

    (void)error;
    storpool->unfinished = storpool->poll_count;
    storpool->failures.length = 0;
    storpool->partly_succeeded = false;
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
        free(poll->url);
    }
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
