#include "downsample/influxql.h"

#include "base/codec/json_read.h"
#include "base/io/loop.h"
#include "http/url.h"

#define REPLY_LIMIT (64 * MIB)

/* A statspool relay sends this. It acknowledges CREATE statements, but creates nothing. */
#define RELAY_HEADER "X-Statspool-Relay"

enum {
    STATUS_OK = 200,
    STATUS_BAD_REQUEST = 400,
};

/* What is taken off a URL to leave the server's base. */
static const char *const API_PATHS[] = {"/api/v2/write", "/api/v3/write_lp", "/write", "/query"};
static const char *const WRITE_PARAMETERS[] = {"db", "rp", "precision", "org", "bucket"};

/* How the errors of InfluxDB 2 and 3 start when they do not support a statement. */
static const char *const UNSUPPORTED_ERRORS[] = {"not implemented", "error in InfluxQL statement"};

/* When a statement fails and others follow it, InfluxDB 1 puts this in place of the reason. */
#define HIDDEN_REASON "not executed"

struct influxql {
    const struct http_target *target;
    struct http_client *http;
    char *url;
    char *address;
};

struct influxql_call {
    struct influxql *client;
    struct http_call *http;
    char *database;
    char *statements;
    struct buf form;
    bool repeating; /* a statement that failed, to learn why */
    bool lists_databases;
    influxql_callback *on_done;
    void *owner;
};

static char *query_url(const char *given)
{
    char *old_path = url_path(given);
    struct span base = span_of(old_path);

    for (size_t i = 0; i < COUNT_OF(API_PATHS) && !span_strip_suffix(&base, API_PATHS[i]); i++)
        continue;
    char *path = xformat("%.*s/query", SPAN_ARGS(base));
    char *url = url_with_path(given, path);
    for (size_t i = 0; i < COUNT_OF(WRITE_PARAMETERS); i++) {
        char *shorter = url_with_parameter(url, WRITE_PARAMETERS[i], NULL);
        free(url);
        url = shorter;
    }
    free(path);
    free(old_path);
    return url;
}

struct influxql *influxql_new(const struct http_target *target)
{
    struct influxql *client = xcalloc(1, sizeof *client);

    client->target = target;
    client->http = http_client_new();
    client->url = query_url(target->url);
    client->address = url_masked(client->url);
    return client;
}

void influxql_free(struct influxql *client)
{
    http_client_free(client->http);
    free(client->url);
    free(client->address);
    free(client);
}

const char *influxql_address(const struct influxql *client)
{
    return client->address;
}

static enum influxql_outcome statement_error(const struct influxql *client, const char *why,
                                             struct error *error)
{
    struct buf quoted = {0};

    http_add_redacted(&quoted, client->target, client->url, span_of(why));
    error_set(error, 0, "%s", buf_text(&quoted));
    buf_free(&quoted);
    for (size_t i = 0; i < COUNT_OF(UNSUPPORTED_ERRORS); i++)
        if (strstr(why, UNSUPPORTED_ERRORS[i]) == why)
            return INFLUXQL_UNSUPPORTED;
    return INFLUXQL_REFUSED;
}

/* VictoriaMetrics answers any statement with a list of databases. */
static bool is_stub_reply(const struct influxql_call *call, const json_t *series)
{
    const char *name = json_get_string(series, "name");

    return !call->lists_databases && name != NULL && strcmp(name, "databases") == 0 &&
           json_array_size(json_object_get(series, "columns")) == 1;
}

static enum influxql_outcome classify_result(const struct influxql_call *call, const json_t *result,
                                             struct error *error)
{
    const struct influxql *client = call->client;
    const char *problem = json_get_string(result, "error");
    const json_t *series = json_array_get(json_object_get(result, "series"), 0);

    if (problem != NULL)
        return statement_error(client, problem, error);
    if (is_stub_reply(call, series)) {
        error_set(error, 0, "the server's /query does not run InfluxQL statements");
        return INFLUXQL_UNSUPPORTED;
    }
    if (json_is_true(json_object_get(series, "partial")))
        return statement_error(client, "the server truncated its reply; raise its max-row-limit",
                               error);
    return INFLUXQL_DONE;
}

static enum influxql_outcome classify_reply(const struct influxql_call *call,
                                            const struct http_reply *http, const json_t *document,
                                            struct error *error)
{
    const struct influxql *client = call->client;
    const json_t *results = json_object_get(document, "results");
    const char *problem = json_get_string(document, "error");
    enum influxql_outcome outcome = INFLUXQL_DONE;

    if (http->has_header) {
        error_set(error, 0, "%s is a statspool relay; give the URL of InfluxDB itself",
                  client->address);
        return INFLUXQL_FAILED;
    }
    if (problem != NULL && (http->status == STATUS_OK || http->status == STATUS_BAD_REQUEST))
        return statement_error(client, problem, error);
    if (http->outcome != HTTP_ANSWERED || http->status != STATUS_OK) {
        error_set(error, 0, "%s: %s", client->address, http->summary);
        return INFLUXQL_FAILED;
    }
    if (json_array_size(results) == 0) {
        error_set(error, 0, "%s does not answer as InfluxDB does: %s", client->address,
                  http->summary);
        return INFLUXQL_FAILED;
    }
    for (size_t i = 0; outcome == INFLUXQL_DONE && i < json_array_size(results); i++)
        outcome = classify_result(call, json_array_get(results, i), error);
    return outcome;
}

static void free_call(struct influxql_call *call)
{
    buf_free(&call->form);
    free(call->statements);
    free(call->database);
    free(call);
}

static void on_reply(const struct http_reply *http, void *owner);

static void post(struct influxql_call *call, const char *statements)
{
    call->form.length = 0;
    buf_add_text(&call->form, "epoch=ms&q=");
    url_add_encoded(&call->form, statements);
    if (call->database != NULL) {
        buf_add_text(&call->form, "&db=");
        url_add_encoded(&call->form, call->database);
    }
    const struct http_request request = {
        .target = call->client->target,
        .url = call->client->url,
        .token_prefix = "Token ",
        .body = buf_span(&call->form),
        .reply_limit = REPLY_LIMIT,
        .detect_header = RELAY_HEADER,
        .on_done = on_reply,
        .owner = call,
    };
    call->http = http_start(call->client->http, &request);
}

/* Sends the statement with the last result again, alone. False if there is no such statement. */
static bool repeat_failed(struct influxql_call *call, const json_t *results)
{
    struct span rest = span_of(call->statements);
    struct span line;

    for (size_t number = 1; span_next(&rest, '\n', &line); number++) {
        if (number != json_array_size(results))
            continue;
        char *statement = xstrndup(line.data, line.length);
        call->repeating = true;
        post(call, statement);
        free(statement);
        return true;
    }
    return false;
}

static void on_reply(const struct http_reply *http, void *owner)
{
    struct influxql_call *call = owner;
    json_t *document = json_loadb(http->body.data, http->body.length,
                                  JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    json_t *results = json_object_get(document, "results");
    struct influxql_reply reply = {.elapsed = http->elapsed};

    reply.outcome = classify_reply(call, http, document, &reply.error);
    if (reply.outcome == INFLUXQL_DONE && call->repeating)
        reply.outcome = statement_error(
            call->client, "a statement failed once, and the server gave no reason", &reply.error);
    if (reply.outcome == INFLUXQL_DONE)
        reply.results = results;
    const bool hidden =
        reply.outcome == INFLUXQL_REFUSED && strcmp(reply.error.text, HIDDEN_REASON) == 0;
    if (!hidden || call->repeating || !repeat_failed(call, results)) {
        call->on_done(&reply, call->owner);
        free_call(call);
    }
    json_decref(document);
}

struct influxql_call *influxql_start(struct influxql *client, const char *database,
                                     const char *statements, influxql_callback *on_done,
                                     void *owner)
{
    struct influxql_call *call = xcalloc(1, sizeof *call);

    *call = (struct influxql_call){.client = client, .on_done = on_done, .owner = owner};
    call->database = database != NULL ? xstrdup(database) : NULL;
    call->statements = xstrdup(statements);
    call->lists_databases = strcasestr(statements, "SHOW DATABASES") != NULL;
    post(call, statements);
    return call;
}

void influxql_cancel(struct influxql_call *call)
{
    if (call == NULL)
        return;
    http_cancel(call->http);
    free_call(call);
}

struct synchronous_call {
    bool done;
    json_t *results;
    struct error *error;
};

static void on_synchronous_call_done(const struct influxql_reply *reply, void *owner)
{
    struct synchronous_call *call = owner;

    call->done = true;
    call->results = json_incref(reply->results);
    *call->error = reply->error;
    if (reply->outcome == INFLUXQL_UNSUPPORTED)
        call->error->code = ENOTSUP;
}

json_t *influxql_run(struct influxql *client, const char *database, const char *statements,
                     struct error *error)
{
    struct synchronous_call call = {.error = error};

    influxql_start(client, database, statements, on_synchronous_call_done, &call);
    loop_run_until(&call.done);
    return call.results;
}

json_t *influxql_series(const json_t *results, size_t statement)
{
    return json_array_get(json_object_get(json_array_get(results, statement), "series"), 0);
}

json_t *influxql_rows(const json_t *series)
{
    return json_object_get(series, "values");
}

json_t *influxql_value(const json_t *series, const json_t *row, const char *column)
{
    const json_t *columns = json_object_get(series, "columns");

    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *name = json_string_value(json_array_get(columns, i));
        if (name != NULL && strcmp(name, column) == 0)
            return json_array_get(row, i);
    }
    return NULL;
}

void influxql_names(const json_t *results, size_t statement, struct strlist *names)
{
    const json_t *series = influxql_series(results, statement);
    const json_t *rows = influxql_rows(series);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *name = influxql_value(series, json_array_get(rows, i), "name");
        if (json_is_string(name))
            strlist_add(names, json_string_value(name));
    }
}

void influxql_add_name(struct buf *out, const char *name)
{
    buf_add_char(out, '"');
    for (; *name != '\0'; name++) {
        if (*name == '"' || *name == '\\')
            buf_add_char(out, '\\');
        if (*name == '\n')
            buf_add_text(out, "\\n");
        else
            buf_add_char(out, *name);
    }
    buf_add_char(out, '"');
}
