#include "pipeline/point.h"

/* Points move on in pieces that stay in the processor's cache. */
#define FLUSH_SIZE (16 * KIB)

enum {
    NODE_TAG_COUNT = 2
};

void point_key(struct collector *collector, struct buf *key, const char *measurement,
               enum tag_scope scope, const struct tag *tags, size_t count)
{
    const struct collector_spec *spec = collector->spec;
    const struct node *node = spec->node;
    struct tag *all = xcalloc(count + NODE_TAG_COUNT + node->tag_keys.count, sizeof *all);
    const char *prefix = spec->prefix != NULL ? spec->prefix : node->prefix;
    char *name = prefix[0] != '\0' ? xformat("%s%s", prefix, measurement) : xstrdup(measurement);
    size_t total = 0;

    for (size_t i = 0; i < count; i++)
        all[total++] = tags[i];
    if (scope == TAGS_OF_NODE) {
        all[total++] = (struct tag){"hostname", node->hostname};
        all[total++] = (struct tag){"server", node->server};
    }
    for (size_t i = 0; i < node->tag_keys.count; i++)
        all[total++] = (struct tag){node->tag_keys.items[i], node->tag_values.items[i]};

    key->length = 0;
    line_add_key(key, name, all, total);
    if (key->length > LINE_KEY_LIMIT) {
        status_alert(collector->status, "series",
                     "a series of %s is left out: its tags pass the limit of %zu bytes", name,
                     LINE_KEY_LIMIT);
        key->length = 0;
    }
    free(name);
    free(all);
}

void point_exact(struct collector *collector, const char *name, double value)
{
    if (!isfinite(value))
        return;
    point_field(collector, name);
    line_add_exact(&collector->text, value);
}

void point_fields(struct collector *collector, struct span fields)
{
    buf_add_char(&collector->text, collector->separator);
    buf_add_span(&collector->text, fields);
    collector->separator = ',';
}

/* The points of a sample share their timestamp, so it is turned into digits only once. */
static struct span line_ending(struct collector *collector, int64_t timestamp)
{
    char *ending = collector->ending;

    if (collector->ending_length == 0 || timestamp != collector->ending_timestamp) {
        collector->ending_length = (size_t)(line_put_timestamp(ending, timestamp) - ending);
        collector->ending_timestamp = timestamp;
    }
    return (struct span){ending, collector->ending_length};
}

void point_end_at(struct collector *collector, int64_t timestamp)
{
    if (!point_has_fields(collector) || collector->text.data[collector->line_start] == ' ' ||
        collector->tick.priming) {
        collector->text.length = collector->line_start;
        return;
    }
    buf_add_span(&collector->text, line_ending(collector, timestamp));
    collector->points++;
    if (collector->text.length >= FLUSH_SIZE)
        point_flush(collector);
}

void point_end(struct collector *collector)
{
    point_end_at(collector, collector->tick.timestamp);
}

void point_flush(struct collector *collector)
{
    collector_forward(collector, LINES_COLLECTED, buf_span(&collector->text), collector->points);
    collector->text.length = 0;
    collector->points = 0;
}
