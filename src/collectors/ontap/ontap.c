#include "collectors/ontap/ontap.h"

#include "collectors/ontap/poll/poller.h"
#include "pipeline/point.h"

struct ontap {
    struct poller *poller;
    int64_t earliest_poll; /* monotonic */
    struct buf key;
    struct buf field;
};

static void begin_point(struct collector *collector, const struct value_table *table,
                        const struct table_row *row)
{
    struct ontap *ontap = collector->state;
    struct tag *tags = xcalloc(table->labels->count + 1, sizeof *tags);
    size_t count = 0;

    for (size_t i = 0; i < table->labels->count; i++)
        if (!table->labels->items[i].is_text)
            tags[count++] = (struct tag){table->labels->items[i].name, row->labels.items[i]};
    tags[count++] = (struct tag){"cluster", poller_discovery(ontap->poller)->system.name};
    point_key(collector, &ontap->key, table->measurement, TAGS_OF_CLUSTER, tags, count);
    point_begin(collector, &ontap->key);
    free(tags);
}

static void add_texts(struct collector *collector, const struct value_table *table,
                      const struct table_row *row)
{
    struct buf *field = &((struct ontap *)collector->state)->field;

    for (size_t i = 0; i < table->labels->count; i++) {
        if (!table->labels->items[i].is_text || row->labels.items[i][0] == '\0')
            continue;
        field->length = 0;
        line_add_field_name(field, span_of(table->labels->items[i].name));
        buf_add_char(field, '=');
        line_add_string(field, span_of(row->labels.items[i]));
        point_fields(collector, buf_span(field));
    }
}

/* `names` are the columns', escaped. A row with no number makes no point. */
static void write_row(struct collector *collector, const struct value_table *table,
                      const struct table_row *row, const struct strlist *names)
{
    bool begun = false;

    for (size_t i = 0; i < table->width; i++) {
        if (row->values[i].kind != VALUE_KNOWN)
            continue;
        if (!begun)
            begin_point(collector, table, row);
        begun = true;
        point_exact(collector, names->items[i], row->values[i].number);
    }
    if (!begun)
        return;
    add_texts(collector, table, row);
    point_end(collector);
}

static void on_table(struct value_table *table, void *owner)
{
    struct collector *collector = owner;
    struct buf *field = &((struct ontap *)collector->state)->field;
    struct strlist names = {0};

    for (size_t i = 0; i < table->width; i++) {
        field->length = 0;
        line_add_field_name(field, span_of(table->columns[i].name));
        strlist_add_span(&names, buf_span(field));
    }
    for (size_t i = 0; i < table->count; i++)
        write_row(collector, table, &table->rows[i], &names);
    point_flush(collector);
    strlist_free(&names);
    table_free(table);
}

static void on_done(const struct error *error, void *owner)
{
    struct collector *collector = owner;
    struct ontap *ontap = collector->state;

    if (error == NULL && collector->tick.priming && !collector->tick.interactive)
        ontap->earliest_poll = collector->tick.mono + collector->spec->interval / 2;
    collector_finish(collector, error);
}

static bool check_ontap(struct collector_spec *spec, struct error *error)
{
    return ontap_settings_check(spec->settings, error);
}

static bool open_ontap(struct collector *collector, struct error *error)
{
    const struct ontap_settings *settings = collector->spec->settings;
    struct ontap *ontap = collector->state;

    (void)error;
    ontap->poller = poller_new(&(struct poller_options){
        .settings = settings,
        .objects = &settings->objects,
        .objects_are_required = settings->objects.count > 0,
        .interval = collector->spec->interval,
        .status = collector->status,
        .on_table = on_table,
        .on_done = on_done,
        .owner = collector,
    });
    return true;
}

/*
 * The first aligned tick may come right after the first poll. Rates over so short a time would be
 * noise, with a distant system's delays and KeyPerf's whole seconds, so that tick is skipped.
 */
static enum sample_result sample_ontap(struct collector *collector, struct error *error)
{
    const struct ontap *ontap = collector->state;

    if (collector->tick.mono < ontap->earliest_poll)
        return SAMPLE_DONE;
    return poller_start(ontap->poller, error) ? SAMPLE_PENDING : SAMPLE_FAILED;
}

static void close_ontap(struct collector *collector)
{
    struct ontap *ontap = collector->state;

    poller_free(ontap->poller);
    buf_free(&ontap->key);
    buf_free(&ontap->field);
}

const struct collector_type ONTAP = {
    .name = "ontap",
    .many = true,
    .interval = "60s",
    .settings = ONTAP_SETTINGS,
    .settings_size = sizeof(struct ontap_settings),
    .check = check_ontap,
    .state_size = sizeof(struct ontap),
    .open = open_ontap,
    .sample = sample_ontap,
    .close = close_ontap,
};
