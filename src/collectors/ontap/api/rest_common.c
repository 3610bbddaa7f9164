#include "collectors/ontap/api/rest_common.h"

#include "base/clock.h"
#include "base/codec/json_read.h"
#include "http/url.h"

#define MAX_RETURN_TIMEOUT (15 * SECOND)

/* For replies that become a tree, which can take eighty times their length. Schemas are largest. */
#define SMALL_REPLY_LIMIT (2 * MIB)

static const struct {
    const char *code;
    enum fault_kind kind;
} ERROR_CODES[] = {
    {"3", FAULT_MISSING},       /* no such API */
    {"262197", FAULT_MISSING},  /* no such field */
    {"8585320", FAULT_MISSING}, /* no such table */
    {"8585368", FAULT_BUSY},    /* the counter manager refuses */
};

bool restapi_fault(struct ontap_fault *fault, int status, const char *code, const char *message)
{
    enum fault_kind kind = fault_kind_of(status, message);

    for (size_t i = 0; i < COUNT_OF(ERROR_CODES); i++)
        if (strcmp(code, ERROR_CODES[i].code) == 0 && kind != FAULT_TOO_LARGE &&
            kind != FAULT_UNAUTHORIZED)
            kind = ERROR_CODES[i].kind;
    return fail_as(fault, kind, "HTTP %d: %s (code %s)", status, message,
                   code[0] != '\0' ? code : "none");
}

static void read_error(const json_t *error, const struct ontap_reply *reply,
                       struct ontap_fault *fault)
{
    const char *message = json_get_string(error, "message");
    const char *code = json_get_string(error, "code");

    if (message == NULL)
        fault_from_status(fault, reply);
    else
        restapi_fault(fault, reply->status, code != NULL ? code : "", message);
}

json_t *restapi_parse(const struct ontap_reply *reply, struct ontap_fault *fault)
{
    const bool is_small = reply->body.length <= SMALL_REPLY_LIMIT;
    json_error_t problem = {0};
    json_t *json = is_small ? json_loadb(reply->body.data, reply->body.length, 0, &problem) : NULL;
    const json_t *error = json_object_get(json, "error");

    fault->kind = FAULT_BAD_REPLY;
    if (reply->status / 100 != 2 || error != NULL)
        read_error(error, reply, fault);
    else if (json_is_object(json))
        return json;
    else if (json != NULL)
        error_set(&fault->error, 0, "the reply is not a JSON object");
    else if (is_small)
        error_set(&fault->error, 0, "malformed JSON at byte %d: %s", problem.position,
                  problem.text);
    else
        error_set(&fault->error, 0, "the reply is too large: over %zu MiB",
                  SMALL_REPLY_LIMIT / MIB);
    json_decref(json);
    return NULL;
}

bool restapi_request_next(const struct api_query *query, struct ontap_request *request)
{
    if (query->cursor != NULL)
        buf_add_text(&request->path, query->cursor);
    return query->cursor != NULL;
}

void restapi_add_list(struct buf *path, char *const *items, size_t count, const char *separator)
{
    for (size_t i = 0; i < count; i++) {
        buf_add_text(path, i > 0 ? separator : "");
        url_add_encoded(path, items[i]);
    }
}

/* ONTAP ends a page at return_timeout, which must leave time for the page to arrive. */
void restapi_add_paging(const struct api_query *query, struct buf *path)
{
    const int64_t wait = MIN(MAX(query->timeout / 2, SECOND), MAX_RETURN_TIMEOUT);

    buf_format(path, "&max_records=%zu&return_timeout=%d", query_batch_size(query),
               (int)(wait / SECOND));
}

static void add_fields(const struct api_query *query, const char *extra, struct buf *path)
{
    const struct strlist *properties = query->listing.properties;
    struct strlist fields = {0};

    for (size_t i = 0; i < properties->count; i++)
        if (!strlist_has(&query->unknown_fields, properties->items[i]))
            strlist_add(&fields, properties->items[i]);
    if (extra != NULL)
        strlist_add(&fields, extra);
    restapi_add_list(path, fields.items, fields.count, ",");
    strlist_free(&fields);
}

void restapi_request_fields(const struct api_query *query, const char *extra,
                            struct ontap_request *request)
{
    const struct strlist *filter = query->listing.filter;
    struct buf *path = &request->path;

    if (restapi_request_next(query, request))
        return;
    buf_format(path, "%s?fields=", query->listing.name);
    if (query->listing.all_fields)
        buf_add_char(path, '*');
    else
        add_fields(query, extra, path);
    if (filter->count > 0) {
        buf_add_char(path, '&');
        url_add_encoded(path, filter->items[0]);
        buf_add_char(path, '=');
        restapi_add_list(path, filter->items + 1, filter->count - 1, "%7C");
    }
    restapi_add_paging(query, path);
}

bool restapi_request_listing(struct api_query *query, struct ontap_request *request)
{
    restapi_request_fields(query, NULL, request);
    return true;
}

bool restapi_request_identity(struct api_query *query, struct ontap_request *request)
{
    (void)query;
    buf_add_text(&request->path, "/api/cluster?fields=name,version");
    return true;
}

bool restapi_read_identity(struct api_query *query, const struct ontap_reply *reply,
                           struct ontap_fault *fault)
{
    struct span body = span_trim(reply->body);

    if (reply->status == 200 && span_strip_prefix(&body, "<"))
        return fail_as(fault, FAULT_MISSING, "the reply is a web page, not JSON");
    json_t *cluster = restapi_parse(reply, fault);
    if (cluster == NULL)
        return false;
    const char *name = json_get_string(cluster, "name");
    const json_t *parts = json_object_get(cluster, "version");
    char *version =
        xformat("%lld.%lld.%lld", json_integer_value(json_object_get(parts, "generation")),
                json_integer_value(json_object_get(parts, "major")),
                json_integer_value(json_object_get(parts, "minor")));
    if (name != NULL) {
        ontap_system_set(&query->system->name, name);
        ontap_system_set(&query->system->version, version);
    }
    query->finished = name != NULL;
    free(version);
    json_decref(cluster);
    return query->finished || fail_as(fault, FAULT_BAD_REPLY, "the cluster has no name");
}
