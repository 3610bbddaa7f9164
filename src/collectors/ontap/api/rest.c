/* The REST API's counter tables. */
#include "base/json_read.h"
#include "collectors/ontap/api/rest_common.h"
#include "http/url.h"

#define TABLES "/api/cluster/counter/tables"
#define FIRST_VERSION "9.11.1"

static bool request_probe(struct api_query *query, struct ontap_request *request)
{
    (void)query;
    buf_add_text(&request->path, TABLES "?return_records=false");
    return true;
}

/* An older release may refuse in any way, and none of them is worth waiting out. */
static bool read_probe(struct api_query *query, const struct ontap_reply *reply,
                       struct ontap_fault *fault)
{
    struct json_tree tree;

    if (strverscmp(query->system->version, FIRST_VERSION) < 0)
        return fail_as(fault, FAULT_MISSING, "counter tables need ONTAP " FIRST_VERSION);
    query->finished = restapi_parse(reply, &tree, fault);
    json_tree_free(&tree);
    return query->finished;
}

static bool request_tables(struct api_query *query, struct ontap_request *request)
{
    if (!restapi_request_next(query, request)) {
        buf_add_text(&request->path, TABLES "?fields=name");
        restapi_add_paging(query, &request->path);
    }
    return true;
}

static bool read_table_name(struct api_query *query, const json_t *record, int64_t mono,
                            struct ontap_fault *fault)
{
    (void)mono;
    return query_add_name(query, restapi_text(record, "name"), fault);
}

static bool read_tables(struct api_query *query, const struct ontap_reply *reply,
                        struct ontap_fault *fault)
{
    return restapi_read_page(query, reply, read_table_name, fault);
}

static bool request_schema(struct api_query *query, struct ontap_request *request)
{
    buf_add_text(&request->path, TABLES "/");
    url_add_encoded(&request->path, query->table);
    return true;
}

static void add_counter(struct schema *schema, const json_t *entry)
{
    const char *type = restapi_text(entry, "type");
    struct counter_info counter = {
        .name = restapi_text(entry, "name"),
        .unit = restapi_text(entry, "unit"),
        .base = restapi_text(entry, "denominator.name"),
        .description = restapi_text(entry, "description"),
    };

    if (counter.name != NULL && type != NULL && counter_type_parse(span_of(type), &counter.type))
        schema_add(schema, &counter);
}

static bool read_schema(struct api_query *query, const struct ontap_reply *reply,
                        struct ontap_fault *fault)
{
    struct json_tree table;

    if (!restapi_parse(reply, &table, fault))
        return false;
    const json_t *entries = json_object_get(table.root, "counter_schemas");
    for (size_t i = 0; i < json_array_size(entries); i++)
        add_counter(query->schema, json_array_get(entries, i));
    query->finished = json_is_array(entries);
    json_tree_free(&table);
    return query->finished || fail_as(fault, FAULT_BAD_REPLY, "the reply has no counter_schemas");
}

static bool request_rows(struct api_query *query, struct ontap_request *request)
{
    if (restapi_request_next(query, request))
        return true;
    request_schema(query, request);
    buf_add_text(&request->path, "/rows?fields=*&counters.name=");
    restapi_add_list(&request->path, query->counters->items, query->counters->count, "%7C");
    restapi_add_paging(query, &request->path);
    return true;
}

/* Adds an array, or one row of a 2-D one, whose `labels` may be more than its `values`. */
static void add_elements(struct perf_row *row, struct perf_number *number, const json_t *labels,
                         const json_t *values)
{
    for (size_t i = 0; i < json_array_size(values); i++, number->position++) {
        number->label = json_string_value(json_array_get(labels, i));
        if (number->label != NULL && restapi_number(json_array_get(values, i), &number->sample))
            perf_row_add_number(row, *number);
    }
}

static void add_numbers(struct perf_row *row, const char *name, const json_t *counter)
{
    struct perf_number number = {.counter = name};

    if (restapi_number(json_object_get(counter, "value"), &number.sample)) {
        perf_row_add_number(row, number);
        return;
    }
    const json_t *labels = json_object_get(counter, "labels");
    const json_t *rows = json_object_get(counter, "counters");
    add_elements(row, &number, labels, json_object_get(counter, "values"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *inner = json_array_get(rows, i);
        number.outer = restapi_text(inner, "label");
        if (number.outer != NULL)
            add_elements(row, &number, labels, json_object_get(inner, "values"));
    }
}

/* An item's name if it is one of `wanted`, or NULL. */
static const char *wanted_name(const json_t *item, const struct strlist *wanted)
{
    const char *name = json_get_string(item, "name");

    return name != NULL && strlist_has(wanted, name) ? name : NULL;
}

static bool read_row(struct api_query *query, const json_t *record, int64_t mono,
                     struct ontap_fault *fault)
{
    const json_t *properties = json_object_get(record, "properties");
    const json_t *counters = json_object_get(record, "counters");
    struct perf_row row = {
        .time = mono,
        .partial = json_is_false(restapi_at(record, "aggregation.complete")),
    };

    if (counters != NULL && !json_is_array(counters))
        return fail_as(fault, FAULT_BAD_REPLY, "the counters of a row are not an array");
    perf_row_add_property(&row, "id", restapi_text(record, "id"));
    for (size_t i = 0; i < json_array_size(properties); i++) {
        const json_t *property = json_array_get(properties, i);
        perf_row_add_property(&row, wanted_name(property, &query->source->properties),
                              json_get_string(property, "value"));
    }
    for (size_t i = 0; i < json_array_size(counters); i++) {
        const char *name = wanted_name(json_array_get(counters, i), query->counters);
        if (name != NULL)
            add_numbers(&row, name, json_array_get(counters, i));
    }
    return query_deliver(query, &row, fault);
}

static bool read_rows(struct api_query *query, const struct ontap_reply *reply,
                      struct ontap_fault *fault)
{
    return restapi_read_page(query, reply, read_row, fault);
}

const struct ontap_interface REST_INTERFACE = {
    .api = API_REST,
    .identify = {restapi_request_identity, restapi_read_identity},
    .probe = {request_probe, read_probe},
    .tables = {request_tables, read_tables},
    .schema = {request_schema, read_schema},
    .lookup = {restapi_request_lookup, restapi_read_lookup},
    .rows = {request_rows, read_rows},
};
