/* KeyPerf: the `statistics` member of the REST API's volumes, LUNs and so on. */
#include "base/clock.h"
#include "base/timeparse.h"
#include "collectors/ontap/api/rest_common.h"
#include "collectors/ontap/api/rest_page.h"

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
    const struct name_rules *fields = &query->source->fields;

    (void)request;
    for (size_t i = 0; i < fields->count; i++)
        describe(query->schema, fields->items[i].words.items[0]);
    return false;
}

static bool request_rows(struct api_query *query, struct ontap_request *request)
{
    restapi_request_fields(query, query->source->statistics, request);
    return true;
}

struct statistics_parser {
    struct buf timestamp;
    struct buf parsed_timestamp; /* the last that was parsed: most records of a page share it */
    int64_t time;
};

static enum row_quality quality_of(struct span status)
{
    if (span_is(status, "ok"))
        return ROW_COMPLETE;
    return span_strip_prefix(&status, "partial") ? ROW_PARTIAL : ROW_INVALID;
}

static bool on_token(struct rest_record *record, const struct json_token *token,
                     struct error *error)
{
    struct statistics_parser *parser = record->state;
    const struct api_query *query = record->query;
    struct span member = token->path;

    if (token->text.length == 0)
        return true;
    if (!span_strip_prefix(&member, query->source->statistics) || !span_strip_prefix(&member, "."))
        return rest_collect_property(record, token, error);
    if (span_is(member, "timestamp")) {
        parser->timestamp.length = 0;
        buf_add_span(&parser->timestamp, token->text);
    } else if (span_is(member, "status")) {
        record->row.quality = quality_of(token->text);
    } else {
        struct perf_number number = {.counter = rest_find_name(query->counters, member)};
        if (number.counter != NULL && record->row.count < query->counters->count &&
            span_to_u64(token->text, &number.sample))
            perf_row_add_number(&record->row, number);
    }
    return rest_collect_property(record, token, error);
}

static bool on_end(struct rest_record *record, struct error *error)
{
    struct statistics_parser *parser = record->state;
    const struct span timestamp = buf_span(&parser->timestamp);

    parser->timestamp.length = 0;
    /* An offline volume has no statistics. */
    if (timestamp.length == 0 || span_is(timestamp, "-"))
        return true;
    if (!span_equal(timestamp, buf_span(&parser->parsed_timestamp))) {
        parser->parsed_timestamp.length = 0;
        buf_add_span(&parser->parsed_timestamp, timestamp);
        if (!timeparse_date(buf_text(&parser->parsed_timestamp), NULL, &parser->time))
            return fail(error, "the timestamp of a record is not in ISO 8601 form");
    }
    record->row.time = parser->time;
    return query_deliver(record->query, &record->row, error);
}

static void release(void *state)
{
    struct statistics_parser *parser = state;

    buf_free(&parser->timestamp);
    buf_free(&parser->parsed_timestamp);
}

static const struct record_parser STATISTICS_PARSER = {on_token, on_end,
                                                       sizeof(struct statistics_parser), release};

const struct ontap_interface KEYPERF_INTERFACE = {
    .api = API_KEYPERF,
    .identify = {restapi_request_identity, restapi_read_identity},
    .schema = {make_schema},
    .listing = {restapi_request_listing, rest_page_read, &LISTING_PARSER},
    .rows = {request_rows, rest_page_read, &STATISTICS_PARSER},
};
