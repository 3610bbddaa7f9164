#include "collectors/ontap/api/rest_common.h"

#include <ctype.h>

#include "base/clock.h"
#include "http/url.h"

#define MAX_RETURN_TIMEOUT (15 * SECOND)

static const struct {
    const char *code;
    enum fault_kind kind;
} ERROR_CODES[] = {
    {"3", FAULT_MISSING},       /* no such API */
    {"8585320", FAULT_MISSING}, /* no such table */
    {"8585368", FAULT_BUSY},    /* the counter manager refuses */
};

static void read_error(const json_t *json, const struct ontap_reply *reply,
                       struct ontap_fault *fault)
{
    const char *message = restapi_text(json, "error.message");
    const char *code = restapi_text(json, "error.code");

    if (message == NULL) {
        fault_from_status(fault, reply);
        return;
    }
    fault->kind = fault_kind_of(reply->status, message);
    for (size_t i = 0; code != NULL && i < COUNT_OF(ERROR_CODES); i++)
        if (strcmp(code, ERROR_CODES[i].code) == 0 && fault->kind != FAULT_TOO_LARGE &&
            fault->kind != FAULT_UNAUTHORIZED)
            fault->kind = ERROR_CODES[i].kind;
    error_set(&fault->error, 0, "HTTP %d: %s (code %s)", reply->status, message,
              code != NULL ? code : "none");
}

bool restapi_parse(const struct ontap_reply *reply, struct json_tree *tree,
                   struct ontap_fault *fault)
{
    *tree = (struct json_tree){0};
    fault->kind = FAULT_BAD_REPLY;
    const bool parsed = json_tree_parse(tree, reply->body, &fault->error);

    if (reply->status / 100 != 2 || json_object_get(tree->root, "error") != NULL)
        read_error(tree->root, reply, fault);
    else if (parsed && json_is_object(tree->root))
        return true;
    else if (parsed)
        error_set(&fault->error, 0, "the reply is not a JSON object");
    json_tree_free(tree);
    return false;
}

const json_t *restapi_at(const json_t *json, const char *path)
{
    struct span name;

    for (struct span rest = span_of(path); json != NULL && span_next(&rest, '.', &name);) {
        char *key = xstrndup(name.data, name.length);
        json = json_object_get(json_array_size(json) == 1 ? json_array_get(json, 0) : json, key);
        free(key);
    }
    return json;
}

const char *restapi_text(const json_t *json, const char *path)
{
    return json_string_value(restapi_at(json, path));
}

bool restapi_number(const json_t *json, uint64_t *number)
{
    if (json_is_string(json))
        return span_to_u64(span_of(json_string_value(json)), number);
    *number = (uint64_t)json_integer_value(json);
    return json_is_integer(json) && json_integer_value(json) >= 0;
}

void restapi_add_properties(struct perf_row *row, const json_t *record, const struct strlist *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        const json_t *value = restapi_at(record, paths->items[i]);
        char *spelled = json_is_integer(value) || json_is_boolean(value)
                            ? check_alloc(json_dumps(value, JSON_ENCODE_ANY))
                            : NULL;
        perf_row_add_property(row, paths->items[i],
                              spelled != NULL ? spelled : json_string_value(value));
        free(spelled);
    }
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

/* Only a path is ever taken from a link, so the credentials cannot be led to another host. */
static bool follow_link(struct api_query *query, const json_t *next, struct ontap_fault *fault)
{
    const char *href = restapi_text(next, "href");

    if (next == NULL || json_is_null(next))
        return query_next_page(query, NULL, fault);
    if (href == NULL)
        return fail_as(fault, FAULT_BAD_REPLY, "the link to the next page has no href");
    struct span link = span_of(href);
    if (query->url != NULL)
        span_strip_prefix(&link, query->url);
    struct span rest = link;
    bool ok = span_strip_prefix(&rest, "/api/");
    for (size_t i = 0; ok && i < rest.length; i++)
        ok = isgraph((unsigned char)rest.data[i]) != 0;
    if (!ok)
        return fail_as(fault, FAULT_BAD_REPLY,
                       "the link to the next page is not followed, as it is not a path of this "
                       "system's API: %s",
                       href);
    return query_next_page(query, link.data, fault);
}

bool restapi_read_page(struct api_query *query, const struct ontap_reply *reply,
                       record_reader *read_record, struct ontap_fault *fault)
{
    struct json_tree tree;
    uint64_t count = 0;

    if (!restapi_parse(reply, &tree, fault))
        return false;
    const json_t *page = tree.root;
    const json_t *records = json_object_get(page, "records");
    const bool empty = records == NULL &&
                       restapi_number(json_object_get(page, "num_records"), &count) && count == 0;
    bool ok = json_is_array(records) || empty ||
              fail_as(fault, FAULT_BAD_REPLY, "the reply has no list of records");
    for (size_t i = 0; ok && i < json_array_size(records); i++)
        ok = read_record(query, json_array_get(records, i), reply->mono, fault);
    ok = ok && follow_link(query, restapi_at(page, "_links.next"), fault);
    json_tree_free(&tree);
    return ok;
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
    struct json_tree tree;

    if (reply->status == 200 && span_strip_prefix(&body, "<"))
        return fail_as(fault, FAULT_MISSING, "the reply is a web page, not JSON");
    if (!restapi_parse(reply, &tree, fault))
        return false;
    const json_t *cluster = tree.root;
    const char *name = restapi_text(cluster, "name");
    char *version =
        xformat("%lld.%lld.%lld", json_integer_value(restapi_at(cluster, "version.generation")),
                json_integer_value(restapi_at(cluster, "version.major")),
                json_integer_value(restapi_at(cluster, "version.minor")));
    if (name != NULL) {
        ontap_system_set(&query->system->name, name);
        ontap_system_set(&query->system->version, version);
    }
    query->finished = name != NULL;
    free(version);
    json_tree_free(&tree);
    return query->finished || fail_as(fault, FAULT_BAD_REPLY, "the cluster has no name");
}

bool restapi_request_lookup(struct api_query *query, struct ontap_request *request)
{
    const struct strlist *only = &query->source->lookup_only;

    if (restapi_request_next(query, request))
        return true;
    buf_format(&request->path, "%s?fields=*", query->source->lookup);
    if (only->count > 0) {
        buf_add_char(&request->path, '&');
        url_add_encoded(&request->path, only->items[0]);
        buf_add_char(&request->path, '=');
        restapi_add_list(&request->path, only->items + 1, only->count - 1, "%7C");
    }
    restapi_add_paging(query, &request->path);
    return true;
}

static bool read_lookup_record(struct api_query *query, const json_t *record, int64_t mono,
                               struct ontap_fault *fault)
{
    struct perf_row row = {.time = mono};

    restapi_add_properties(&row, record, &query->source->lookup_properties);
    return query_deliver(query, &row, fault);
}

bool restapi_read_lookup(struct api_query *query, const struct ontap_reply *reply,
                         struct ontap_fault *fault)
{
    return restapi_read_page(query, reply, read_lookup_record, fault);
}
