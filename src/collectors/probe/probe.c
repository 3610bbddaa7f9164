/* [probe NAME]: a probe that runs with the agent, and whose rows become points each interval. */
#include "collectors/probe/probe.h"
#include "pipeline/point.h"
#include "probe/probe.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"probe", "The section's name"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"ops", GAUGE(NONE), "Operations in the interval"},
    {"errors", GAUGE(NONE), "Those that failed"},
    {"read_bytes", GAUGE(BYTES), "Bytes read in the interval"},
    {"write_bytes", GAUGE(BYTES), "Bytes written in the interval"},
    {"bandwidth", RATE(BYTES_PER_SECOND), "Bytes read and written"},
    {"latency", GAUGE(MILLISECONDS), "Mean time of an operation"},
    {"latency_*", GAUGE(MILLISECONDS), "Its mean, its maximum or a percentile"},
    {"seconds", GAUGE(SECONDS), "The length of the interval"},
    {"coverage", BETWEEN(0, 1, NONE), "The share of all events that the probe saw", LOWER_IS_WORSE},
    {"error", GAUGE(NONE), "How much the row may lack"},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"probe", "The rows of each [probe] section, for each interval",
     TAG_LIST, FIELD_LIST, .other_tags = "The attributes of GROUP BY"},
    {0},
};
/* clang-format on */

#define NOTES_TOPIC "coverage"
#define STUCK_TOPIC "in flight"

enum {
    ROW_LIMIT = 10000
};

struct section_settings {
    struct query query;
};

struct probe_collector {
    struct probe *probe;
    bool ended;     /* its last rows are still to be sent */
    bool finished;  /* it has ended, and is not started again */
    bool had_notes; /* the last interval had notes */
    struct error failure;
};

static bool parse_query(const struct setting *setting, const char *text, void *value,
                        struct error *error)
{
    (void)setting;
    query_free(value);
    return query_parse(value, span_of(text), error);
}

static bool print_query(const struct setting *setting, const void *value, bool reveal,
                        struct buf *out)
{
    const struct query *query = value;

    (void)setting;
    (void)reveal;
    if (query->source != NULL)
        query_print(query, out);
    return query->source != NULL;
}

static void release_query(void *value)
{
    query_free(value);
}

static const struct setting_type QUERY_TYPE = {parse_query, print_query, release_query};

static const struct setting SETTINGS[] = {
    {SETTING(section_settings, query, QUERY_TYPE)},
    {0},
};

static const struct query *query_of(const struct collector_spec *spec)
{
    return &((const struct section_settings *)spec->settings)->query;
}

static bool check_section(struct collector_spec *spec, struct error *error)
{
    const struct query *query = query_of(spec);

    if (query->source == NULL)
        return fail(error, "query is needed");
    if (query->limit == 0 || query->limit > ROW_LIMIT)
        return fail(error,
                    "query needs a LIMIT of at most %d, since each row is a series in the database",
                    ROW_LIMIT);
    return true;
}

static void add_point(struct collector *collector, const struct result *result,
                      const struct row *row)
{
    const struct query *query = &result->query;
    struct tag tags[1 + QUERY_GROUPS] = {{"probe", collector->spec->name}};

    for (size_t i = 0; i < query->group_count; i++)
        tags[1 + i] = (struct tag){query->groups[i]->name, row->keys[i]};
    point_begin_tagged(collector, "probe", tags, 1 + query->group_count);
    for (size_t i = 0; i < query->value_count; i++)
        point_rounded(collector, query->values[i].name.text,
                      result_value(result, row, &query->values[i]));
    point_rounded(collector, "seconds", (double)result->duration / SECOND);
    point_rounded(collector, "coverage", result->coverage.share);
    if (row->error > 0)
        point_rounded(collector, "error", row->error);
    point_end(collector);
}

/* `status` has room for the oldest entry only. */
static void report_stuck(struct collector *collector, const struct stuck_list *stuck)
{
    struct strlist lines = {0};

    stuck_list_describe(stuck, &lines);
    if (lines.count > 0)
        status_alert(collector->status, STUCK_TOPIC, "%s%s", lines.items[0],
                     lines.count > 1 ? ", and others" : "");
    else
        status_clear(collector->status, STUCK_TOPIC);
    strlist_free(&lines);
}

static void send_interval(struct collector *collector)
{
    struct probe_collector *state = collector->state;
    struct buf notes = {0};
    struct result result;

    probe_get_result(state->probe, PROBE_INTERVAL, &result);
    for (size_t i = 0; i < result.count; i++)
        add_point(collector, &result, &result.rows[i]);
    report_stuck(collector, &result.stuck);
    strlist_join(&result.notes, "; ", &notes);
    /* What one interval lacks is often only late, and turns up in the next. */
    if (notes.length > 0 && state->had_notes)
        status_alert(collector->status, NOTES_TOPIC, "%s", buf_text(&notes));
    else
        status_clear(collector->status, NOTES_TOPIC);
    state->had_notes = notes.length > 0;
    buf_free(&notes);
    result_free(&result);
}

static void on_end(struct probe *probe, const struct error *error, void *owner)
{
    struct probe_collector *state = owner;

    if (error == NULL) {
        state->ended = true;
        return;
    }
    state->failure = *error;
    state->probe = NULL;
    probe_free(probe);
}

static void finish(struct collector *collector)
{
    struct probe_collector *state = collector->state;

    probe_free(state->probe);
    state->probe = NULL;
    state->finished = true;
    status_clear(collector->status, NOTES_TOPIC);
    status_clear(collector->status, STUCK_TOPIC);
    status_info(collector->status, "query", "it has reached its MAX, FOR or UNTIL");
}

/* A probe that fails is started again at each sample: Ceph may come up after the agent. */
static bool start(struct collector *collector, struct error *error)
{
    struct probe_collector *state = collector->state;
    const struct probe_context context = probe_context_of(collector->spec->node);
    const struct query *query = query_of(collector->spec);

    if (query->until > 0 && query->until <= clock_wall()) {
        finish(collector);
        return true;
    }
    state->probe = probe_start(query, &context, on_end, state, error);
    if (state->probe != NULL && state->failure.text[0] != '\0')
        *error = state->failure;
    return state->probe != NULL && state->failure.text[0] == '\0';
}

static enum sample_result sample_section(struct collector *collector, struct error *error)
{
    struct probe_collector *state = collector->state;

    if (state->finished)
        return SAMPLE_DONE;
    if (state->probe == NULL)
        return start(collector, error) ? SAMPLE_DONE : SAMPLE_FAILED;
    state->failure = (struct error){0};
    send_interval(collector);
    if (state->ended)
        finish(collector);
    return SAMPLE_DONE;
}

static void close_section(struct collector *collector)
{
    struct probe_collector *state = collector->state;

    probe_free(state->probe);
}

const struct collector_type PROBE_SECTION = {
    .name = "probe",
    .measurements = MEASUREMENTS,
    .many = true,
    .interval = "10s",
    .settings = SETTINGS,
    .settings_size = sizeof(struct section_settings),
    .check = check_section,
    .capabilities = PROBE_CAPABILITIES,
    .sections = (const struct shared_section *const[]){&CEPH_SECTION, NULL},
    .state_size = sizeof(struct probe_collector),
    .sample = sample_section,
    .close = close_section,
};
