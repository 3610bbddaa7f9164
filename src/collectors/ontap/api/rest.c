/* The REST API's counter tables. */
#include "base/codec/json_read.h"
#include "collectors/ontap/api/rest_common.h"
#include "collectors/ontap/api/rest_rows.h"
#include "http/url.h"

#define FIRST_VERSION "9.11.1"

static bool request_probe(struct api_query *query, struct ontap_request *request)
{
    (void)query;
    buf_add_text(&request->path, COUNTER_TABLES_PATH "?return_records=false");
    return true;
}

/* An older release may refuse in any way, so its version decides rather than its reply. */
static bool read_probe(struct api_query *query, const struct ontap_reply *reply,
                       struct ontap_fault *fault)
{
    if (strverscmp(query->system->version, FIRST_VERSION) < 0)
        return fail_as(fault, FAULT_MISSING, "counter tables need ONTAP " FIRST_VERSION);
    json_t *json = restapi_parse(reply, fault);
    query->finished = json != NULL;
    json_decref(json);
    return query->finished;
}

static bool request_tables(struct api_query *query, struct ontap_request *request)
{
    if (!restapi_request_next(query, request)) {
        buf_add_text(&request->path, COUNTER_TABLES_PATH "?fields=name");
        restapi_add_paging(query, &request->path);
    }
    return true;
}

static bool on_table_token(struct rest_record *record, const struct json_token *token,
                           struct error *error)
{
    (void)error;
    if (span_is(token->path, "name"))
        perf_row_add_property(&record->row, "name", token->text);
    return true;
}

static bool on_table_end(struct rest_record *record, struct error *error)
{
    return query_add_name(record->query, perf_row_property(&record->row, "name"), error);
}

static const struct record_parser TABLE_NAME_PARSER = {on_table_token, on_table_end};

static bool request_schema(struct api_query *query, struct ontap_request *request)
{
    buf_add_text(&request->path, COUNTER_TABLES_PATH "/");
    url_add_encoded(&request->path, query->table);
    return true;
}

static void add_counter(struct schema *schema, const json_t *entry)
{
    const char *type = json_get_string(entry, "type");
    struct counter_info counter = {
        .name = json_get_string(entry, "name"),
        .unit = json_get_string(entry, "unit"),
        .base = json_get_string(json_object_get(entry, "denominator"), "name"),
        .description = json_get_string(entry, "description"),
    };

    if (counter.name != NULL && type != NULL && counter_type_parse(span_of(type), &counter.type))
        schema_add(schema, &counter);
}

static bool read_schema(struct api_query *query, const struct ontap_reply *reply,
                        struct ontap_fault *fault)
{
    json_t *table = restapi_parse(reply, fault);

    if (table == NULL)
        return false;
    const json_t *entries = json_object_get(table, "counter_schemas");
    for (size_t i = 0; i < json_array_size(entries); i++)
        add_counter(query->schema, json_array_get(entries, i));
    query->finished = json_is_array(entries);
    json_decref(table);
    return query->finished || fail_as(fault, FAULT_BAD_REPLY, "the reply has no counter_schemas");
}

/* Properties come unasked, but a tag that the schema has as a number is one of the counters. */
static bool request_rows(struct api_query *query, struct ontap_request *request)
{
    const struct strlist *properties = &query->source->properties;

    if (restapi_request_next(query, request))
        return true;
    request_schema(query, request);
    buf_add_text(&request->path, "/rows?fields=*&counters.name=");
    restapi_add_list(&request->path, query->counters->items, query->counters->count, "%7C");
    for (size_t i = 0; i < properties->count; i++) {
        const struct counter_info *counter = schema_find(query->schema, properties->items[i]);
        if (counter == NULL || counter->type == COUNTER_STRING ||
            strlist_has(query->counters, counter->name))
            continue;
        buf_add_text(&request->path, "%7C");
        url_add_encoded(&request->path, counter->name);
    }
    restapi_add_paging(query, &request->path);
    return true;
}

const struct ontap_interface REST_INTERFACE = {
    .api = API_REST,
    .identify = {restapi_request_identity, restapi_read_identity},
    .probe = {request_probe, read_probe},
    .tables = {request_tables, rest_page_read, &TABLE_NAME_PARSER},
    .schema = {request_schema, read_schema},
    .listing = {restapi_request_listing, rest_page_read, &LISTING_PARSER},
    .rows = {request_rows, rest_page_read, &COUNTER_ROW_PARSER},
};
