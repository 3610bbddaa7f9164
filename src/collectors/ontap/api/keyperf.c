/* KeyPerf: the `statistics` member of the REST API's volumes, LUNs and so on. */
#include "base/clock.h"
#include "base/timeparse.h"
#include "collectors/ontap/api/rest_common.h"
#include "http/url.h"

#define LATENCY "latency_raw."
#define UTILIZATION "processor_utilization_raw"

/* ONTAP has no schema for these counters, but their names give the type and the base. */
static void describe(struct schema *schema, const char *name)
{
    const char *latency = strstr(name, LATENCY);
    struct counter_info counter = {.name = name, .type = COUNTER_RATE, .unit = "per_sec"};
    char *base = NULL;

    if (latency != NULL) {
        base = xformat("%.*siops_raw.%s", (int)(latency - name), name, latency + strlen(LATENCY));
        counter = (struct counter_info){name, COUNTER_AVERAGE, "microsec", base};
        schema_add(schema, &(struct counter_info){base, COUNTER_RATE, "per_sec"});
    } else if (strcmp(name, UTILIZATION) == 0) {
        counter =
            (struct counter_info){name, COUNTER_PERCENT, "percent", "processor_utilization_base"};
        schema_add(schema, &(struct counter_info){counter.base, COUNTER_DELTA, "none"});
    } else if (strstr(name, "throughput_raw.") != NULL) {
        counter.unit = "b_per_sec";
    }
    schema_add(schema, &counter);
    free(base);
}

static bool make_schema(struct api_query *query, struct ontap_request *request)
{
    const struct bindings *fields = &query->source->fields;

    (void)request;
    for (size_t i = 0; i < fields->count; i++)
        describe(query->schema, fields->items[i].words.items[0]);
    return false;
}

static bool request_rows(struct api_query *query, struct ontap_request *request)
{
    const struct object_source *source = query->source;

    if (restapi_request_next(query, request))
        return true;
    buf_format(&request->path, "%s?fields=", query->table);
    restapi_add_list(&request->path, source->properties.items, source->properties.count, ",");
    buf_add_char(&request->path, ',');
    url_add_encoded(&request->path, source->statistics);
    restapi_add_paging(query, &request->path);
    return true;
}

/* Reads "2024-07-29T16:14:56Z", or the same with an offset such as "-04:00". */
static bool parse_time(const char *text, int64_t *time)
{
    return text != NULL && timeparse_date(text, NULL, time);
}

static bool read_row(struct api_query *query, const json_t *record, int64_t mono,
                     struct ontap_fault *fault)
{
    const json_t *statistics = restapi_at(record, query->source->statistics);
    const char *status = restapi_text(statistics, "status");
    const char *timestamp = restapi_text(statistics, "timestamp");
    struct perf_row row = {.partial = status != NULL && strcmp(status, "ok") != 0};

    (void)mono;
    /* An offline volume has no statistics. */
    if (json_is_object(record) && (timestamp == NULL || strcmp(timestamp, "-") == 0))
        return true;
    if (!parse_time(timestamp, &row.time))
        return fail_as(fault, FAULT_BAD_REPLY, "a record has no time in ISO 8601");
    restapi_add_properties(&row, record, &query->source->properties);
    for (size_t i = 0; i < query->counters->count; i++) {
        struct perf_number number = {.counter = query->counters->items[i]};
        if (restapi_number(restapi_at(statistics, number.counter), &number.sample))
            perf_row_add_number(&row, number);
    }
    return query_deliver(query, &row, fault);
}

static bool read_rows(struct api_query *query, const struct ontap_reply *reply,
                      struct ontap_fault *fault)
{
    return restapi_read_page(query, reply, read_row, fault);
}

const struct ontap_interface KEYPERF_INTERFACE = {
    .api = API_KEYPERF,
    .identify = {restapi_request_identity, restapi_read_identity},
    .schema = {make_schema},
    .lookup = {restapi_request_lookup, restapi_read_lookup},
    .rows = {request_rows, read_rows},
};
