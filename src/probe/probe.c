#include "probe/probe.h"

#include <math.h>

#include "base/io/loop.h"
#include "probe/engine/engine.h"

enum stage {
    COUNTING,
    DRAINING,
    DRAINED, /* the timer is about to detach the source */
    ENDED,
};

struct probe {
    struct query query;
    struct probe_context context;
    struct engine *engine;
    struct source source;
    enum stage stage;
    bool full; /* it has had MAX events */
    uv_timer_t *timer;
    struct instant since; /* the start of the interval */
    int64_t stopped;      /* monotonic time, once it is past COUNTING */
    struct error failure;
    probe_callback *on_end;
    void *owner;

    /* The source's last report, which outlives it. */
    struct coverage coverage;
    struct strlist notes;
    struct stuck_list stuck;
};

static void refresh_report(struct probe *probe, bool restart)
{
    struct coverage *coverage = &probe->coverage;

    strlist_free(&probe->notes);
    stuck_list_free(&probe->stuck);
    *coverage = (struct coverage){.share = NAN};
    probe->query.source->report(&probe->source, restart, coverage, &probe->notes);
    if (isnan(coverage->share))
        coverage->share = coverage_seen_share(coverage);
}

static void detach(struct probe *probe)
{
    probe->stage = ENDED;
    if (probe->source.state == NULL)
        return;
    probe->query.source->close(&probe->source);
    free(probe->source.state);
    probe->source.state = NULL;
}

static void on_drained(uv_timer_t *timer)
{
    struct probe *probe = timer->data;

    refresh_report(probe, false);
    detach(probe);
    probe->on_end(probe, probe->failure.text[0] != '\0' ? &probe->failure : NULL, probe->owner);
}

static void finish(struct probe *probe)
{
    if (probe->stage >= DRAINED)
        return;
    if (probe->stage == COUNTING)
        probe->stopped = clock_mono();
    probe->stage = DRAINED;
    loop_after(probe->timer, 0, on_drained);
}

static void on_time_up(uv_timer_t *timer)
{
    probe_stop(timer->data);
}

bool source_offer(struct source *source, const struct event *event)
{
    struct probe *probe = source->probe;
    const bool taken = engine_offer(probe->engine, event);

    /* It ends as it would by FOR, so that the coverage compares complete counts. */
    if (engine_is_full(probe->engine) && probe->stage == COUNTING && !probe->full) {
        probe->full = true;
        loop_after(probe->timer, 0, on_time_up);
    }
    return taken;
}

bool source_add_stuck(struct source *source, const struct stuck_request *request,
                      const struct event *event)
{
    struct probe *probe = source->probe;

    if (request->age <= STUCK_AFTER || (event != NULL && !engine_matches(probe->engine, event)))
        return false;
    stuck_list_add(&probe->stuck, request);
    return true;
}

bool source_has_matches(const struct source *source)
{
    return engine_total(source->probe->engine) > 0;
}

void source_drained(struct source *source)
{
    finish(source->probe);
}

void source_fail(struct source *source, const struct error *error)
{
    if (source->probe->stage < DRAINED)
        source->probe->failure = *error;
    finish(source->probe);
}

void probe_stop(struct probe *probe)
{
    if (probe->stage != COUNTING)
        return;
    probe->stage = DRAINING;
    probe->stopped = clock_mono();
    probe->query.source->drain(&probe->source);
}

static void set_deadline(struct probe *probe)
{
    const struct query *query = &probe->query;
    const int64_t wait = MIN(query->duration > 0 ? query->duration : INT64_MAX,
                             query->until > 0 ? query->until - probe->since.wall : INT64_MAX);

    if (wait < INT64_MAX && probe->stage == COUNTING && !probe->full)
        loop_after(probe->timer, wait, on_time_up);
}

static bool attach(struct probe *probe, struct error *error)
{
    const struct query *query = &probe->query;

    if (query->until > 0 && query->until <= clock_wall())
        return fail(error, "UNTIL %s has passed", text_time(query->until).text);
    if (query->source->check != NULL && !query->source->check(query, error))
        return false;
    if (query->source->resolve != NULL)
        query->source->resolve(&probe->query, &probe->context);
    probe->engine = engine_new(query, &probe->context, error);
    if (probe->engine == NULL)
        return false;
    probe->source = (struct source){
        .state = xcalloc(1, query->source->state_size),
        .query = query,
        .context = &probe->context,
        .probe = probe,
    };
    return query->source->open(&probe->source, error);
}

struct probe_context probe_context_of(const struct node *node)
{
    const struct ceph_settings *ceph = node_section(node, &CEPH_SECTION);

    return (struct probe_context){node->root, ceph, ceph->tune_history};
}

struct probe *probe_start(const struct query *query, const struct probe_context *context,
                          probe_callback *on_end, void *owner, struct error *error)
{
    struct probe *probe = xcalloc(1, sizeof *probe);

    query_copy(&probe->query, query);
    probe->context = *context;
    probe->on_end = on_end;
    probe->owner = owner;
    probe->timer = loop_timer(probe);
    if (!attach(probe, error)) {
        probe_free(probe);
        return NULL;
    }
    probe->since = clock_now();
    set_deadline(probe);
    return probe;
}

void probe_get_result(struct probe *probe, enum probe_period period, struct result *result)
{
    if (probe->stage != ENDED)
        refresh_report(probe, period == PROBE_INTERVAL);
    const struct instant now = clock_now();
    const int64_t end = probe->stage == COUNTING ? now.mono : probe->stopped;

    *result = (struct result){
        .start = probe->since.wall,
        .duration = MAX(end - probe->since.mono, 0),
        .coverage = probe->coverage,
    };
    query_copy(&result->query, &probe->query);
    for (size_t i = 0; i < probe->notes.count; i++)
        strlist_add(&result->notes, probe->notes.items[i]);
    stuck_list_add_all(&result->stuck, &probe->stuck, NULL);
    engine_get_result(probe->engine, result);
    if (period == PROBE_INTERVAL) {
        engine_restart(probe->engine, result->duration);
        probe->since = now;
    }
}

void probe_free(struct probe *probe)
{
    if (probe == NULL)
        return;
    detach(probe);
    loop_close(probe->timer);
    engine_free(probe->engine);
    strlist_free(&probe->notes);
    stuck_list_free(&probe->stuck);
    query_free(&probe->query);
    free(probe);
}
