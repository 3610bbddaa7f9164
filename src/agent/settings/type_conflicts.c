#include "agent/settings/type_conflicts.h"

#include "base/codec/json_read.h"
#include "base/log.h"
#include "downsample/influxql.h"
#include "http/url.h"
#include "line/parse.h"
#include "send/protocol/protocol.h"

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

/* The filters may drop or rename fields, so a line with all of them is sent through. */
static void add_entry(struct written_fields *own, const struct catalogue_entry *entry,
                      struct sink *sink)
{
    const struct field_info *fields = entry->measurement.fields;
    struct buf line = {0};
    char separator = ' ';

    if (entry->measurement.other_fields != NULL && !entry->is_of_section)
        strlist_add(&own->open_measurements, entry->name);
    line_add_measurement(&line, span_of(entry->name));
    for (const struct field_info *field = fields; field->name != NULL; field++) {
        if (field->quantity.kind != KIND_TEXT) {
            buf_format(&line, "%c%s=0", separator, field->name);
            separator = ',';
        }
    }
    line_add_timestamp(&line, 0);
    if (separator == ',')
        sink->write_lines(sink, LINES_COLLECTED, buf_span(&line), 1);
    buf_free(&line);
}

void written_fields_find(struct written_fields *own, const struct config *config)
{
    struct catalogue catalogue = {0};
    struct chain *chain = chain_open(&(struct chain_options){
        CHAIN_PRINT, config_chain_settings(config), .print = on_lines, .owner = own});

    collector_specs_describe(&config->specs, &catalogue);
    for (size_t i = 0; i < catalogue.count; i++)
        if (catalogue.entries[i]->is_enabled)
            add_entry(own, catalogue.entries[i], chain_sink(chain));
    chain_close(chain);
    catalogue_free(&catalogue);
}

static bool writes(const struct written_fields *own, enum stream stream, const char *measurement,
                   const char *field)
{
    const struct strlist *fields = map_get(&own->fields, span_of(measurement));
    struct span name = span_of(field);
    const bool is_rollup = span_strip_prefix(&name, "mean_") || span_strip_prefix(&name, "max_");

    if (is_rollup != (stream == STREAM_ROLLUPS))
        return false;
    return (fields != NULL && strlist_has(fields, name.data)) ||
           strlist_has(&own->open_measurements, measurement);
}

static void warn_of_series(const struct written_fields *own, const struct endpoint *endpoint,
                           enum stream stream, const json_t *series)
{
    const char *measurement = json_get_string(series, "name");
    const json_t *row = NULL;
    size_t i = 0;

    /* Our fields have not been through the endpoint's own filters. */
    if (measurement == NULL || endpoint->filter_list.count > 0 ||
        !series_selector_takes(&endpoint->selector, span_of(measurement)))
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
    strlist_free(&own->open_measurements);
}
