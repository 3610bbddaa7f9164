#include "probe/source/ceph/daemon.h"

#include <errno.h>

#include "probe/query/query.h"
#include "probe/source/ceph/daemon_set.h"

/* Polls fall between whole seconds, so that each interval of the agent gets as many as the next. */
#define POLL_INTERVAL SECOND
#define POLL_PHASE (400 * MILLISECOND)
#define MIN_REST (200 * MILLISECOND)

/* An op enters the history a moment after its client has the answer. */
#define LINGER_INTERVAL (400 * MILLISECOND)

/* One that enters this long after its end has a stamp from a clock that was set back. */
#define LATEST_ENTRY (10 * SECOND)

static void read_counters(struct daemon *daemon);
static void read_history(struct daemon *daemon);

void meter_read(struct meter *meter, const json_t *total, bool first)
{
    const uint64_t now = (uint64_t)MAX(json_integer_value(total), 0);

    if (!first)
        meter->fresh += now >= meter->total ? now - meter->total : now;
    meter->total = now;
}

void meter_settle(struct meter *meter)
{
    meter->expected += meter->fresh;
    meter->fresh = 0;
}

static bool wants_ops(const struct daemon *daemon)
{
    return query_measures(daemon->set->source->query, ~VALUE_BIT(VALUE_CAP_ISSUES));
}

void daemon_tune(struct daemon *daemon, enum tunable tunable)
{
    struct error error;

    if (!daemon->set->source->context->ceph->tune_history ||
        config_override_apply(&daemon->overrides[tunable], daemon->socket, tunable, &error))
        return;
    free(daemon->tuning_problem);
    daemon->tuning_problem =
        xformat("%s was not changed: %s", TUNINGS[tunable].setting, error.text);
}

static void meet(struct daemon *daemon)
{
    const struct daemon_kind *kind = daemon->set->kind;

    free(daemon->tuning_problem);
    daemon->tuning_problem = NULL;
    if (wants_ops(daemon))
        daemon_tune(daemon, kind->duration);
    /* A large history that still lasts ten minutes would fill the daemon's memory. */
    if (wants_ops(daemon) && daemon->tuning_problem == NULL)
        daemon_tune(daemon, kind->size);
    if (kind->meet != NULL)
        kind->meet(daemon);
}

static void on_due(uv_timer_t *timer)
{
    struct daemon *daemon = timer->data;

    if (daemon->until == 0) {
        read_counters(daemon);
        return;
    }
    if (daemon->set->kind->poll != NULL)
        daemon->set->kind->poll(daemon, NULL);
    read_history(daemon);
}

static bool awaits_more(const struct daemon *daemon)
{
    const bool ops_missing = daemon->ops.seen < daemon->ops.expected && !daemon->history.full;
    const bool caps_missing = daemon->caps.seen < daemon->caps.expected && daemon->caps.seen > 0;

    return daemon->problem.text[0] == '\0' && (ops_missing || caps_missing) &&
           clock_mono() < daemon->set->stopped.mono + daemon->set->kind->linger;
}

static void end_poll(struct daemon *daemon, const struct error *error)
{
    if (error != NULL && daemon->problem.text[0] == '\0')
        daemon->faltered = true;
    daemon->problem = error != NULL ? *error : (struct error){0};
    daemon->tried = true;
    meter_settle(&daemon->ops);
    if (daemon_set_is_stopping(daemon->set)) {
        daemon->drained = !awaits_more(daemon);
        if (!daemon->drained)
            loop_after(daemon->timer, LINGER_INTERVAL, on_due);
    } else if (daemon->recognised) {
        const int64_t rested = clock_wall() + MIN_REST - POLL_PHASE;
        loop_after(daemon->timer, MIN_REST + POLL_INTERVAL - rested % POLL_INTERVAL, on_due);
    }
    daemon_set_review(daemon->set);
}

static void on_op(const struct past_op *op, void *owner)
{
    struct daemon *daemon = owner;
    const struct daemon_set *set = daemon->set;
    const int64_t counted = set->kind->counts_at_end ? op->ended : op->started;
    struct span description = span_of(op->description);

    /* Stamps then no longer tell old from new, and need not: the old ones are known by now. */
    if (daemon->dumped && op->ended < daemon->since - LATEST_ENTRY)
        daemon->since = 0;
    if (!span_strip_prefix(&description, set->kind->op_prefix) || counted < daemon->since ||
        (daemon->until != 0 && op->started > daemon->until))
        return;
    /* Coverage is of the ops that the daemon counted; rows are of those that started in the run. */
    daemon->ops.seen++;
    if (op->started >= daemon->since &&
        (!daemon_set_is_stopping(set) || op->started <= set->stopped.wall))
        daemon_set_offer(daemon, span_of(op->description), op->latency);
}

static void on_history_data(struct span piece, void *owner)
{
    struct daemon *daemon = owner;

    history_feed(&daemon->history, piece);
}

static void on_history(json_t *reply, const struct error *error, void *owner)
{
    struct daemon *daemon = owner;
    struct error refusal;

    (void)reply;
    daemon->call = NULL;
    if (error == NULL && !history_end(&daemon->history, &refusal))
        error = &refusal;
    daemon->dumped |= error == NULL;
    end_poll(daemon, error);
}

static void read_history(struct daemon *daemon)
{
    if (!wants_ops(daemon)) {
        end_poll(daemon, NULL);
        return;
    }
    history_begin(&daemon->history);
    daemon->call = asok_start(daemon->socket, json_pack("{ss}", "prefix", "dump_historic_ops"),
                              (struct asok_callbacks){on_history_data, on_history, daemon});
}

static void take_counters(struct daemon *daemon, const json_t *counters, const json_t *ops)
{
    const struct daemon_kind *kind = daemon->set->kind;
    const bool first = !daemon->recognised;
    const bool restarted =
        asok_is_gone(&daemon->problem) || (uint64_t)json_integer_value(ops) < daemon->ops.total;

    if (first)
        daemon->since = clock_wall();
    if (daemon_set_is_stopping(daemon->set))
        daemon->until = clock_wall();
    else if (first || restarted)
        meet(daemon);
    if (wants_ops(daemon))
        meter_read(&daemon->ops, ops, first);
    if (kind->poll != NULL)
        kind->poll(daemon, counters);
    daemon->recognised = true;
}

static void on_counters(json_t *reply, const struct error *error, void *owner)
{
    struct daemon *daemon = owner;
    const struct daemon_kind *kind = daemon->set->kind;
    const json_t *counters = json_object_get(reply, kind->name);
    const json_t *ops = json_object_get(counters, kind->counter);

    daemon->call = NULL;
    if (json_is_integer(ops)) {
        take_counters(daemon, counters, ops);
        if (daemon_set_is_stopping(daemon->set))
            loop_after(daemon->timer, LINGER_INTERVAL, on_due);
        else
            read_history(daemon);
    } else if (error == NULL && daemon->recognised) {
        /* It is starting, or an MDS has gone back to standing by. */
        end_poll(daemon, &(struct error){ECONNREFUSED, "it is not active"});
    } else {
        end_poll(daemon, error);
    }
}

static void read_counters(struct daemon *daemon)
{
    json_t *request = json_pack("{ssss}", "prefix", "perf dump", "logger", daemon->set->kind->name);

    daemon->call =
        asok_start(daemon->socket, request, (struct asok_callbacks){NULL, on_counters, daemon});
}

struct daemon *daemon_new(struct daemon_set *set, const char *socket)
{
    struct daemon *daemon = xcalloc(1, sizeof *daemon);

    daemon->set = set;
    daemon->socket = xstrdup(socket);
    daemon->name = asok_daemon_name(socket);
    daemon->history = (struct op_history){.on_op = on_op, .owner = daemon};
    daemon->timer = loop_timer(daemon);
    read_counters(daemon);
    return daemon;
}

void daemon_drain(struct daemon *daemon)
{
    asok_cancel(daemon->call);
    daemon->call = NULL;
    loop_check(uv_timer_stop(daemon->timer));
    if (!daemon->tried && !daemon->recognised)
        error_set(&daemon->problem, 0, "it has not answered");
    if (daemon->recognised)
        read_counters(daemon);
    else
        daemon->drained = true;
}

void daemon_free(struct daemon *daemon)
{
    asok_cancel(daemon->call);
    loop_close(daemon->timer);
    if (daemon->set->kind->leave != NULL)
        daemon->set->kind->leave(daemon);
    config_override_release(daemon->overrides);
    history_free(&daemon->history);
    free(daemon->tuning_problem);
    free(daemon->caps_problem);
    free(daemon->socket);
    free(daemon->name);
    free(daemon);
}
