#include "probe/engine/engine.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/random.h"
#include "probe/engine/group_table.h"

/* An exponential moving average: each older interval has this much of the next one's weight. */
#define MOVING_AVERAGE_DECAY 0.75

/* A key is, for each attribute, one of these, and then an int64_t or a text and a NUL. */
enum {
    PART_MISSING = '-',
    PART_PRESENT = '+',
};

enum match {
    MATCHED,
    UNMATCHED,
    UNGROUPED,
    UNDECIDED,
};

enum {
    BATCH_SIZE = 32
};

/* Events are counted in batches, so that their groups can be prefetched into the CPU's cache. */
struct keyed_event {
    struct event event; /* its `detail` is no longer valid */
    struct buf key;
    uint32_t hash;
};

struct open_plugin {
    const struct plugin *plugin;
    void *state;
};

struct engine {
    const struct query *query;
    struct open_plugin plugins[QUERY_CONDITIONS + QUERY_GROUPS];
    size_t plugin_count;
    void *condition_states[QUERY_CONDITIONS];
    void *group_states[QUERY_GROUPS];

    struct group_table groups;
    struct keyed_event batch[BATCH_SIZE];
    size_t batched;
    double past_seconds; /* of earlier intervals, decayed like the weights */

    uint64_t to_skip;    /* events before the next one that is sampled */
    uint64_t block_rest; /* events after that one, in its block of SAMPLE */
    uint64_t total;      /* for MAX */
    uint64_t events;
    uint64_t ungrouped;
};

/* Sets `*state` to that of the plugin that has `attribute`, and opens the plugin on first use. */
static bool open_plugin_of(struct engine *engine, const struct attribute *attribute, void **state,
                           const struct probe_context *context, struct error *error)
{
    const struct plugin *plugin = source_plugin(engine->query->source, attribute);

    for (size_t i = 0; i < engine->plugin_count; i++) {
        if (engine->plugins[i].plugin == plugin) {
            *state = engine->plugins[i].state;
            return true;
        }
    }
    *state = xcalloc(1, plugin->state_size);
    engine->plugins[engine->plugin_count++] = (struct open_plugin){plugin, *state};
    return plugin->open == NULL || plugin->open(*state, context, error);
}

/* Picks one event at random from each block of SAMPLE. Every nth would alias with periodic load. */
static void choose_next_sample(struct engine *engine)
{
    const uint64_t block = engine->query->sample;

    if (block == 1 || engine->query->source->samples)
        return;
    const uint64_t position = random_u64() % block;
    engine->to_skip = engine->block_rest + position;
    engine->block_rest = block - position - 1;
}

struct engine *engine_new(const struct query *query, const struct probe_context *context,
                          struct error *error)
{
    struct engine *engine = xcalloc(1, sizeof *engine);
    bool ok = true;

    engine->query = query;
    group_table_init(&engine->groups, query_measures(query, VALUE_BIT(VALUE_LATENCY_PERCENTILE)));
    choose_next_sample(engine);
    for (size_t i = 0; ok && i < query->condition_count; i++)
        ok = open_plugin_of(engine, query->conditions[i].attribute, &engine->condition_states[i],
                            context, error);
    for (size_t i = 0; ok && i < query->group_count; i++)
        ok = open_plugin_of(engine, query->groups[i], &engine->group_states[i], context, error);
    if (ok)
        return engine;
    engine_free(engine);
    return NULL;
}

static int compare(const struct condition *condition, const struct datum *datum)
{
    if (condition->attribute->type != ATTRIBUTE_TEXT)
        return (datum->number > condition->number) - (datum->number < condition->number);
    const struct span operand = span_of(condition->text);
    const size_t shared = MIN(operand.length, datum->text.length);
    const int order = shared > 0 ? memcmp(datum->text.data, operand.data, shared) : 0;
    return order != 0 ? order : (datum->text.length > shared) - (operand.length > shared);
}

static bool equals(const struct condition *condition, const struct datum *datum)
{
    return compare(condition, datum) == 0 ||
           (datum->alias.length > 0 && span_is(datum->alias, condition->text));
}

static bool holds(const struct condition *condition, struct datum *datum)
{
    switch (condition->comparison) {
    case COMPARE_EQUAL:
        return equals(condition, datum);
    case COMPARE_UNEQUAL:
        return !equals(condition, datum);
    case COMPARE_LESS:
        return compare(condition, datum) < 0;
    case COMPARE_GREATER:
        return compare(condition, datum) > 0;
    case COMPARE_AT_MOST:
        return compare(condition, datum) <= 0;
    case COMPARE_AT_LEAST:
        return compare(condition, datum) >= 0;
    case COMPARE_STARTSWITH:
        datum->text.length = MIN(datum->text.length, strlen(condition->text));
        return compare(condition, datum) == 0;
    }
    return false;
}

static enum match filter(const struct engine *engine, const struct event *event)
{
    for (size_t i = 0; i < engine->query->condition_count; i++) {
        const struct condition *condition = &engine->query->conditions[i];
        struct datum datum = {0};
        const enum lookup derived =
            condition->attribute->derive(engine->condition_states[i], event, &datum);
        if (derived == LOOKUP_PENDING)
            return UNDECIDED;
        if (derived == LOOKUP_NONE ? !event->incomplete : !holds(condition, &datum))
            return UNMATCHED;
    }
    return MATCHED;
}

static enum match make_key(struct engine *engine, const struct event *event)
{
    const struct query *query = engine->query;
    struct buf *key = &engine->batch[engine->batched].key;
    bool any = query->group_count == 0;

    key->length = 0;
    for (size_t i = 0; i < query->group_count; i++) {
        struct datum datum = {0};
        const enum lookup derived =
            query->groups[i]->derive(engine->group_states[i], event, &datum);
        if (derived == LOOKUP_PENDING)
            return UNDECIDED;
        buf_add_char(key, derived == LOOKUP_FOUND ? PART_PRESENT : PART_MISSING);
        if (derived == LOOKUP_NONE)
            continue;
        any = true;
        if (query->groups[i]->type == ATTRIBUTE_NUMBER) {
            buf_add(key, &datum.number, sizeof datum.number);
        } else {
            buf_add_span(key, datum.text);
            buf_add_char(key, '\0');
        }
    }
    return any && key->length <= GROUP_KEY_LIMIT ? MATCHED : UNGROUPED;
}

/* The weight that decides which groups are evicted. Latencies do not add up, so ops are used. */
static uint64_t weight_of(enum value_kind sort, const struct event *event)
{
    switch (sort) {
    case VALUE_READ_BYTES:
        return event->read_bytes;
    case VALUE_WRITE_BYTES:
        return event->write_bytes;
    case VALUE_BANDWIDTH:
        return event->read_bytes + event->write_bytes;
    case VALUE_CAP_ISSUES:
        return event->cap_issues;
    case VALUE_ERRORS:
        return event->outcome == OUTCOME_FAILED ? 1 : 0;
    default:
        return event->ops;
    }
}

static void count_batch(struct engine *engine)
{
    const struct query *query = engine->query;
    struct group_table *groups = &engine->groups;

    for (size_t i = 0; i < engine->batched; i++)
        group_table_prefetch(groups, engine->batch[i].hash);
    for (size_t i = 0; i < engine->batched; i++) {
        const struct keyed_event *keyed = &engine->batch[i];
        struct group *group = group_table_find(groups, buf_span(&keyed->key), keyed->hash);
        group->weight += (double)weight_of(query->sort.kind, &keyed->event) * (double)query->sample;
        counters_count(&group->counters, group_table_histogram(groups, group), &keyed->event,
                       query->sample);
    }
    engine->batched = 0;
}

/* Call after make_key, which has left the key in the batch's next slot. */
static void add_to_batch(struct engine *engine, const struct event *event)
{
    struct keyed_event *keyed = &engine->batch[engine->batched++];

    keyed->event = *event;
    keyed->hash = group_table_hash(&engine->groups, buf_span(&keyed->key));
    if (engine->batched == BATCH_SIZE)
        count_batch(engine);
}

bool engine_matches(const struct engine *engine, const struct event *event)
{
    return filter(engine, event) != UNMATCHED;
}

uint64_t engine_total(const struct engine *engine)
{
    return engine->total;
}

bool engine_is_full(const struct engine *engine)
{
    return engine->query->max > 0 && engine->total >= engine->query->max;
}

bool engine_offer(struct engine *engine, const struct event *event)
{
    if (engine_is_full(engine))
        return true;
    if (engine->to_skip > 0) {
        engine->to_skip--;
        return true;
    }
    enum match match = filter(engine, event);
    if (match == MATCHED)
        match = make_key(engine, event);
    if (match == UNDECIDED)
        return false;
    choose_next_sample(engine);
    if (match == UNMATCHED)
        return true;
    engine->total++;
    engine->events++;
    if (match == UNGROUPED)
        engine->ungrouped++;
    else
        add_to_batch(engine, event);
    return true;
}

static double sort_value(const struct engine *engine, struct group *group, int64_t duration)
{
    return value_of(&engine->query->sort, &group->counters,
                    group_table_histogram(&engine->groups, group), duration);
}

/* The sort value of this interval times its ops: the latency that it adds to a moving average. */
static double weighted_latency(const struct engine *engine, struct group *group)
{
    return group->counters.timed > 0 ? sort_value(engine, group, 0) * (double)group->counters.ops
                                     : 0;
}

static double moving_average(const struct engine *engine, struct group *group, int64_t duration)
{
    const double seconds = engine->past_seconds + (double)duration / SECOND;

    if (!query_sorts_by_latency(engine->query))
        return seconds > 0 ? group->weight / seconds : 0;
    return group->weight > 0
               ? (group->past_latency + weighted_latency(engine, group)) / group->weight
               : 0;
}

static void add_row(const struct engine *engine, struct group *group, struct result *result)
{
    const struct query *query = engine->query;
    const struct histogram *histogram = group_table_histogram(&engine->groups, group);
    const char *part = group_table_key(&engine->groups, group).data;
    struct row *row = result_add_row(result);

    for (size_t i = 0; i < query->group_count; i++) {
        int64_t number = 0;
        if (*part++ == PART_MISSING)
            continue;
        if (query->groups[i]->type == ATTRIBUTE_NUMBER) {
            memcpy(&number, part, sizeof number);
            row->keys[i] = xformat("%" PRId64, number);
            part += sizeof number;
        } else {
            row->keys[i] = xstrdup(part);
            part += strlen(part) + 1;
        }
    }
    row->counters = group->counters;
    row->error = ceil(group->error);
    row->average = query->moving ? moving_average(engine, group, result->duration) : 0;
    if (histogram != NULL)
        row->histogram = memcpy(xcalloc(1, sizeof *histogram), histogram, sizeof *histogram);
}

void engine_get_result(struct engine *engine, struct result *result)
{
    const struct query *query = engine->query;
    double threshold = -INFINITY;

    count_batch(engine);
    result->events = engine->events;
    result->ungrouped = engine->ungrouped;
    result->groups = engine->groups.count;
    result->error_bound = ceil(engine->groups.floor);
    for (struct group *group = NULL; (group = group_table_next(&engine->groups, group)) != NULL;) {
        const double rank = query->moving ? moving_average(engine, group, result->duration)
                                          : sort_value(engine, group, result->duration);
        if (rank < threshold)
            continue;
        add_row(engine, group, result);
        /* Trimming as it goes keeps the memory in proportion to LIMIT. */
        if (query->limit > 0 && result->count / 2 >= query->limit) {
            result_sort(result);
            threshold = result_rank(result, &result->rows[result->count - 1]);
        }
    }
    /* With nothing to group by, there is one row even if nothing happened. */
    if (query->group_count == 0 && result->count == 0)
        result_add_row(result);
    result_sort(result);
}

void engine_restart(struct engine *engine, int64_t duration)
{
    const double decay = engine->query->moving ? MOVING_AVERAGE_DECAY : 0;

    count_batch(engine);
    if (engine->query->moving && query_sorts_by_latency(engine->query))
        for (struct group *group = NULL;
             (group = group_table_next(&engine->groups, group)) != NULL;)
            group->past_latency += weighted_latency(engine, group);
    group_table_decay(&engine->groups, decay);
    engine->past_seconds = (engine->past_seconds + (double)duration / SECOND) * decay;
    engine->events = 0;
    engine->ungrouped = 0;
}

void engine_free(struct engine *engine)
{
    if (engine == NULL)
        return;
    for (size_t i = 0; i < engine->plugin_count; i++) {
        if (engine->plugins[i].plugin->close != NULL)
            engine->plugins[i].plugin->close(engine->plugins[i].state);
        free(engine->plugins[i].state);
    }
    group_table_free(&engine->groups);
    for (size_t i = 0; i < BATCH_SIZE; i++)
        buf_free(&engine->batch[i].key);
    free(engine);
}
