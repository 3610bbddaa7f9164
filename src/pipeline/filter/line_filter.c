#include "pipeline/filter/line_filter.h"

#include "base/containers/map.h"
#include "line/parse.h"
#include "pipeline/filter/field_rules.h"
#include "pipeline/filter/series.h"

#define CACHE_LIFETIME HOUR
#define CACHE_SIZE_LIMIT (32 * MIB)

/* What the allocator and the maps add to the keys of a series. */
#define SERIES_OVERHEAD ((size_t)160)

#define TOPIC "filters"

enum {
    WARNING_LIMIT = 32 /* different ones, in the life of a process */
};

struct series_decision {
    bool dropped;
    struct field_rules *fields; /* NULL if they all stay as they are */
    uint64_t identity;          /* a hash of its key before filters, whatever the order of tags */
    size_t key_length;          /* 0 if the key stays as it is */
    char key[];
};

struct line_filter {
    struct line_filter_options options;
    bool may_merge;      /* some filter changes series */
    struct map warnings; /* that were given */

    /* The cache. */
    struct map decisions;   /* by the key as it comes */
    struct map results;     /* from a hash of a resulting key to the first decision that gave it */
    struct map field_rules; /* by the pointers to their filters */
    size_t cache_size;
    int64_t cache_started; /* monotonic time */
};

struct line_filter *line_filter_new(const struct line_filter_options *options)
{
    if (options->filters->count == 0 && options->node_tags == NULL)
        return NULL;
    struct line_filter *filter = xcalloc(1, sizeof *filter);
    filter->options = *options;
    filter->cache_started = clock_mono();
    for (size_t i = 0; i < options->filters->count; i++)
        filter->may_merge = filter->may_merge || filter_changes_series(options->filters->items[i]);
    return filter;
}

/*
 * Gives each warning once, and takes ownership of `text`. It is no alert, since it would never be
 * cleared, and dropping a tag that only changes over time merges series on purpose.
 */
static void warn_once(struct line_filter *filter, char *text)
{
    if (filter->warnings.count < WARNING_LIMIT &&
        map_get(&filter->warnings, span_of(text)) == NULL) {
        map_put(&filter->warnings, span_of(text), filter);
        status_info(filter->options.status, TOPIC, "warning: %s", text);
    }
    free(text);
}

static void add_node_tags(struct series *series, const struct node *node)
{
    series_add_missing(series, "hostname", node->hostname);
    series_add_missing(series, "server", node->server);
    for (size_t i = 0; i < node->tag_keys.count; i++)
        series_add_missing(series, node->tag_keys.items[i], node->tag_values.items[i]);
}

/* Returns false if a filter drops the series. Those that act on its fields go in `for_fields`. */
static bool apply_filters(const struct filter_list *filters, struct series *series,
                          struct filter_list *for_fields)
{
    for (size_t i = 0; i < filters->count; i++) {
        struct filter *filter = filters->items[i];
        if (!series_is_selected(series, filter))
            continue;
        if (filter->drop)
            return false;
        if (filter_changes_fields(filter))
            filter_list_add(for_fields, filter);
        series_apply(series, filter);
    }
    return true;
}

static struct field_rules *rules_for(struct line_filter *filter, const struct filter_list *filters)
{
    const struct span key = {(const char *)filters->items,
                             filters->count * sizeof(struct filter *)};

    if (filters->count == 0)
        return NULL;
    struct field_rules *rules = map_get(&filter->field_rules, key);
    if (rules == NULL) {
        rules = field_rules_new(filters, filter->options.rollups);
        map_put(&filter->field_rules, key, rules);
    }
    return rules;
}

static void check_merge(struct line_filter *filter, struct series_decision *decision,
                        struct span result, const char *measurement)
{
    const uint64_t hash = span_hash(result);
    const struct span key = {(const char *)&hash, sizeof hash};
    const struct series_decision *first = map_get(&filter->results, key);

    if (first == NULL)
        map_put(&filter->results, key, decision);
    else if (first->identity != decision->identity)
        warn_once(filter, xformat("different series are merged into one series of %s, so points "
                                  "with the same timestamp overwrite each other",
                                  measurement));
}

static struct series_decision *decide(struct line_filter *filter, struct span original)
{
    struct series series = {0};
    struct filter_list for_fields = {0};
    struct buf key = {0};

    series_parse(&series, original);
    if (filter->options.node_tags != NULL)
        add_node_tags(&series, filter->options.node_tags);
    series_add_key(&series, &key);
    const uint64_t identity = span_hash(buf_span(&key));
    const bool kept = apply_filters(filter->options.filters, &series, &for_fields);
    key.length = 0;
    series_add_key(&series, &key);

    const size_t key_length = kept && series.changed ? key.length : 0;
    struct series_decision *decision = xcalloc(1, sizeof *decision + key_length);
    decision->dropped = !kept;
    decision->fields = kept ? rules_for(filter, &for_fields) : NULL;
    decision->identity = identity;
    decision->key_length = key_length;
    memcpy(decision->key, buf_text(&key), key_length);
    map_put(&filter->decisions, original, decision);
    filter->cache_size += SERIES_OVERHEAD + original.length + key_length;

    if (kept && filter->may_merge)
        check_merge(filter, decision, buf_span(&key), series.measurement.plain);
    if (kept && series.repeated_tag != NULL)
        warn_once(filter, xformat("points of %s would have two tags named %s; the filter's is kept",
                                  series.measurement.plain, series.repeated_tag));
    buf_free(&key);
    free(for_fields.items);
    series_free(&series);
    return decision;
}

/* Returns false, with nothing appended, if no field is left. */
static bool add_line(struct line_filter *filter, const struct series_decision *decision,
                     const struct line *line, struct buf *out)
{
    const struct span new_key = {decision->key, decision->key_length};
    const struct span key = new_key.length > 0 ? new_key : line->key;
    const size_t start = out->length;

    buf_add_span(out, key);
    buf_add_char(out, ' ');
    if (decision->fields == NULL) {
        buf_add_span(out, line->fields);
    } else {
        const char *repeated = field_rules_apply(decision->fields, line->fields, out);
        filter->cache_size += field_rules_growth(decision->fields);
        if (repeated != NULL)
            warn_once(
                filter,
                xformat("points of %.*s would have two fields named %s; the renamed one is kept",
                        SPAN_ARGS(line_measurement(key)), repeated));
    }
    if (out->length == start + key.length + 1) {
        out->length = start;
        return false;
    }
    buf_add_span(out, span_between(span_end(line->fields), span_end(line->text)));
    buf_add_char(out, '\n');
    return true;
}

static void free_field_rules(void *rules)
{
    field_rules_free(rules);
}

static void empty_cache(struct line_filter *filter)
{
    map_free(&filter->results, NULL);
    map_free(&filter->decisions, free);
    map_free(&filter->field_rules, free_field_rules);
    filter->cache_size = 0;
    filter->cache_started = clock_mono();
}

size_t line_filter_apply(struct line_filter *filter, struct span text, struct buf *out,
                         struct buf *originals)
{
    size_t kept = 0;

    if (clock_mono() - filter->cache_started > CACHE_LIFETIME)
        empty_cache(filter);
    for (struct line line; line_next_spooled(&text, &line);) {
        if (filter->cache_size > CACHE_SIZE_LIMIT)
            empty_cache(filter);
        const struct series_decision *decision = map_get(&filter->decisions, line.key);
        if (decision == NULL)
            decision = decide(filter, line.key);
        if (decision->dropped || !add_line(filter, decision, &line, out))
            continue;
        kept++;
        if (originals != NULL) {
            buf_add_span(originals, line.text);
            buf_add_char(originals, '\n');
        }
    }
    return kept;
}

void line_filter_free(struct line_filter *filter)
{
    if (filter == NULL)
        return;
    empty_cache(filter);
    map_free(&filter->warnings, NULL);
    free(filter);
}
