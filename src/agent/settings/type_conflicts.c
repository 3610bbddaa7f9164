#include "agent/settings/type_conflicts.h"

#include "base/clock.h"
#include "base/codec/json_read.h"
#include "base/log.h"
#include "downsample/influxql.h"
#include "http/url.h"
#include "line/parse.h"
#include "pipeline/collector_set.h"
#include "send/protocol/protocol.h"

/* Long enough for every CPU's counters to move. */
#define SAMPLE_GAP (100 * MILLISECOND)

static void record_fields(struct written_fields *own, struct line *line, struct buf *name)
{
    struct field field;

    name->length = 0;
    line_add_unescaped(name, line->measurement);
    struct strlist *fields = map_get(&own->fields, buf_span(name));
    if (fields == NULL) {
        fields = xcalloc(1, sizeof *fields);
        map_put(&own->fields, buf_span(name), fields);
    }
    while (line_next_field(&line->fields, &field)) {
        name->length = 0;
        line_add_unescaped(name, field.name);
        if (!strlist_has(fields, buf_text(name)))
            strlist_add(fields, buf_text(name));
    }
}

static void on_lines(struct span text, void *fields)
{
    struct buf name = {0};
    struct line line;
    const char *problem = NULL;

    while (text.length > 0 && line_parse(&text, &line, &problem) == LINE_POINT)
        record_fields(fields, &line, &name);
    buf_free(&name);
}

static bool sample_twice(struct collector_set *set, struct error *error)
{
    if (!collector_set_sample(set, (struct tick){.mono = clock_mono(), .priming = true}, error))
        return false;
    clock_sleep(SAMPLE_GAP);
    return collector_set_sample(set, (struct tick){.mono = clock_mono()}, error);
}

void written_fields_sample(struct written_fields *own, const struct config *config)
{
    struct collector_set set = {{.path = config->node.root}};
    struct error error;
    struct chain *chain =
        chain_open(&(struct chain_options){.output = CHAIN_PRINT,
                                           .settings = config_chain_settings(config),
                                           .print = on_lines,
                                           .owner = own});

    for (size_t i = 0; i < config->specs.count; i++) {
        const struct collector_spec *spec = config->specs.items[i];
        char *name = collector_spec_measurement(spec);
        if (spec->enabled && !spec->type->many)
            strlist_add(&own->measurements, name);
        free(name);
    }
    if (!collector_set_open(&set, &config->specs, chain_sink(chain), &error) ||
        !sample_twice(&set, &error))
        log_warning("%s", error.text);
    collector_set_close(&set);
    chain_close(chain);
}

/* Of a measurement that has no points yet, any field may turn out to be ours. */
static bool writes(const struct written_fields *own, enum stream stream, const char *measurement,
                   const char *field)
{
    const struct strlist *fields = map_get(&own->fields, span_of(measurement));
    struct span name = span_of(field);
    const bool is_rollup = span_strip_prefix(&name, "mean_") || span_strip_prefix(&name, "max_");

    if (is_rollup != (stream == STREAM_ROLLUPS))
        return false;
    return fields != NULL ? strlist_has(fields, name.data)
                          : strlist_has(&own->measurements, measurement);
}

static void warn_of_series(const struct written_fields *own, const struct endpoint *endpoint,
                           enum stream stream, const json_t *series)
{
    const char *measurement = json_get_string(series, "name");
    const json_t *row = NULL;
    size_t i = 0;

    /* What was sampled has not been through the endpoint's own filters. */
    if (measurement == NULL || endpoint->filter_list.count > 0 ||
        !endpoint_wants(endpoint, measurement))
        return;
    json_array_foreach(influxql_rows(series), i, row) {
        const char *field = json_string_value(influxql_value(series, row, "fieldKey"));
        const char *type = json_string_value(influxql_value(series, row, "fieldType"));
        if (field != NULL && type != NULL && strcmp(type, "float") != 0 &&
            writes(own, stream, measurement, field))
            log_warning("endpoint %s: the field %s of %s exists there as %s, so points with our "
                        "float may be rejected; set a prefix, or use another database",
                        endpoint->name, field, measurement, type);
    }
}

void written_fields_warn_of_conflicts(const struct written_fields *own,
                                      const struct endpoint *endpoint, enum stream stream)
{
    struct http_target target = endpoint->target;
    struct protocol_session session = {0};
    struct error may_not_query;
    const json_t *series = NULL;
    size_t i = 0;

    protocol_session_open(&session, endpoint, stream);
    target.url = session.url;
    char *database = url_parameter(target.url, "db");
    struct influxql *client = influxql_new(&target);
    json_t *results = database != NULL && session.protocol->has_influxql != NULL &&
                              session.protocol->has_influxql(target.url)
                          ? influxql_run(client, database, "SHOW FIELD KEYS", &may_not_query)
                          : NULL;
    json_array_foreach(json_object_get(json_array_get(results, 0), "series"), i, series)
        warn_of_series(own, endpoint, stream, series);
    json_decref(results);
    influxql_free(client);
    free(database);
    protocol_session_close(&session);
}

static void free_fields(void *fields)
{
    strlist_free(fields);
    free(fields);
}

void written_fields_free(struct written_fields *own)
{
    map_free(&own->fields, free_fields);
    strlist_free(&own->measurements);
}
