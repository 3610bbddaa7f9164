#include "collectors/ontap/api/request.h"

#include "collectors/ontap/api/rest_page.h"

enum {
    PAGE_LIMIT = 25000,
    CURSOR_LIMIT = 16384,
    NAMES_LIMIT = 250000,
    TEXT_LIMIT = 4096, /* a name, or a property of a row */
    QUOTED_BODY_LIMIT = 1024,
};

/* No code is documented for overload, so it is recognised by its message. */
static const struct {
    const char *words;
    enum fault_kind kind;
} OVERLOADS[] = {
    {"resource limit exceeded", FAULT_TOO_LARGE},
    {"exceeds the data capacity", FAULT_TOO_LARGE},
    {"timeout: operation", FAULT_BUSY},
    {"system busy", FAULT_BUSY},
};

size_t query_batch_size(const struct api_query *query)
{
    return query->batch != 0 ? query->batch : DEFAULT_BATCH_SIZE;
}

bool query_next_page(struct api_query *query, const char *cursor, struct ontap_fault *fault)
{
    query->finished =
        cursor == NULL || cursor[0] == '\0' || map_get(&query->cursors, span_of(cursor)) != NULL;
    if (query->finished)
        return true;
    if (query->cursors.count == PAGE_LIMIT || strlen(cursor) > CURSOR_LIMIT)
        return fail_as(fault, FAULT_BAD_REPLY, "more than %d pages, or a link of over %d bytes",
                       PAGE_LIMIT, CURSOR_LIMIT);
    map_put(&query->cursors, span_of(cursor), query);
    free(query->cursor);
    query->cursor = xstrdup(cursor);
    return true;
}

static bool check_text(const char *text, struct error *error)
{
    return strlen(text) <= TEXT_LIMIT || fail(error, "a name of more than %d bytes", TEXT_LIMIT);
}

bool query_add_name(struct api_query *query, const char *name, struct error *error)
{
    if (name == NULL || name[0] == '\0')
        return fail(error, "an entry of the listing has no name");
    if (query->names->count == NAMES_LIMIT)
        return fail(error, "a listing of more than %d names", NAMES_LIMIT);
    if (!check_text(name, error))
        return false;
    strlist_add(query->names, name);
    return true;
}

bool query_deliver(struct api_query *query, struct perf_row *row, struct error *error)
{
    for (size_t i = 0; row->values.length > TEXT_LIMIT && i < row->property_count; i++)
        if (!check_text(row->values.data + row->properties[i].offset, error))
            return false;
    return query->on_row(row, query->owner, error);
}

enum fault_kind fault_kind_of(int status, const char *reason)
{
    for (size_t i = 0; status != 401 && i < COUNT_OF(OVERLOADS); i++)
        if (strcasestr(reason, OVERLOADS[i].words) != NULL)
            return OVERLOADS[i].kind;
    switch (status) {
    case 401:
        return FAULT_UNAUTHORIZED;
    case 403:
        return FAULT_FORBIDDEN;
    case 404:
    case 405:
    case 410:
    case 501:
        return FAULT_MISSING;
    case 413:
        return FAULT_TOO_LARGE;
    case 429:
    case 503:
    case 504:
        return FAULT_BUSY;
    default:
        return FAULT_BAD_REPLY;
    }
}

bool fault_from_status(struct ontap_fault *fault, const struct ontap_reply *reply)
{
    const struct span body = span_trim(reply->body);
    char *reason = xstrndup(body.data, MIN(body.length, QUOTED_BODY_LIMIT));

    /* A redirect or a plain 400 is how a web server without the interface answers. */
    fault->kind = reply->status / 100 == 3 || reply->status == 400
                      ? FAULT_MISSING
                      : fault_kind_of(reply->status, reason);
    error_set(&fault->error, 0, "HTTP %d%s%s", reply->status, body.length > 0 ? ": " : "", reason);
    free(reason);
    return false;
}

void ontap_system_set(char **text, const char *value)
{
    free(*text);
    *text = xstrdup(value);
}

void query_reset(struct api_query *query)
{
    free(query->cursor);
    rest_page_free(query->page);
    strlist_free(&query->unknown_fields);
    map_free(&query->cursors, NULL);
    *query = (struct api_query){0};
}

void ontap_system_free(struct ontap_system *system)
{
    free(system->name);
    free(system->version);
    *system = (struct ontap_system){0};
}
