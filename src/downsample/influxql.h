/* A small client for InfluxDB 1's /query. It sees the errors that arrive inside an HTTP 200. */
#pragma once

#include <errno.h>
#include <jansson.h>

#include "base/containers/strlist.h"
#include "http/client.h"

struct influxql;
struct influxql_call;

enum influxql_outcome {
    INFLUXQL_DONE,
    INFLUXQL_REFUSED,     /* a statement failed; others may work */
    INFLUXQL_UNSUPPORTED, /* the server is not InfluxDB 1, and cannot run the statement */
    INFLUXQL_FAILED,      /* no usable answer: the network, the credentials, the server */
};

/* Valid during the callback only. */
struct influxql_reply {
    enum influxql_outcome outcome;
    json_t *results;    /* when done: one for each statement. Numbers are reals; times are in ms */
    struct error error; /* otherwise why not, printable and without secrets */
    int64_t elapsed;
};

typedef void influxql_callback(const struct influxql_reply *reply, void *owner);

/* `target` must outlive the client. Its URL is the server's base, or a write URL on it. */
struct influxql *influxql_new(const struct http_target *target);

/* Frees a client that has no call in progress. */
void influxql_free(struct influxql *client);

/* The URL that is queried, fit for showing. */
const char *influxql_address(const struct influxql *client);

/*
 * Sends statements, one to a line, with ";" between them. One that fails may be sent twice.
 * `database` may be NULL. The callback comes once, later.
 */
struct influxql_call *influxql_start(struct influxql *client, const char *database,
                                     const char *statements, influxql_callback *on_done,
                                     void *owner);

/* Ends and frees a call that is not done, with no callback. NULL is allowed. */
void influxql_cancel(struct influxql_call *call);

/*
 * Makes one call and waits for it. Returns the results for the caller to json_decref, or NULL; the
 * error's code is then ENOTSUP for INFLUXQL_UNSUPPORTED.
 */
json_t *influxql_run(struct influxql *client, const char *database, const char *statements,
                     struct error *error);

/* The first series in a statement's result, and the rows of a series. NULL reads as empty. */
json_t *influxql_series(const json_t *results, size_t statement);
json_t *influxql_rows(const json_t *series);

/* A row's value in the named column, or NULL. */
json_t *influxql_value(const json_t *series, const json_t *row, const char *column);

/* Appends the `name` column of a statement's result, as SHOW gives it. */
void influxql_names(const json_t *results, size_t statement, struct strlist *names);

/* Appends a name in double quotes, whatever it holds. */
void influxql_add_name(struct buf *out, const char *name);
