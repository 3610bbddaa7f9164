/*
 * A poll is a chain of requests, each started by the answer to the one before:
 *
 *     counters -> [log file -> tuning] -> history -> ops in flight
 *
 * The steps in brackets run when the daemon is new or has restarted. Any failure ends the poll, and
 * the next one starts from the top. After a stop, the counters are read once more, and then only
 * the last two steps repeat, until the ops that those counters promise have been seen.
 */
#include "probe/source/ceph/daemon.h"

#include "base/codec/json_read.h"
#include "ceph/sockets.h"
#include "probe/source/ceph/daemon_set.h"

/* Polls fall between whole seconds, so that each interval of the agent gets as many as the next. */
#define POLL_INTERVAL SECOND
#define POLL_PHASE (400 * MILLISECOND)
#define MIN_POLL_GAP (200 * MILLISECOND)

#define COUNTERS_TIMEOUT (5 * SECOND)
#define OVERDUE_AFTER (2 * SECOND)

/* An op enters the history a moment after its client has the answer. */
#define LINGER_INTERVAL (400 * MILLISECOND)

/* If an op enters the history this long after its end, the clock has been set back. */
#define LATEST_ENTRY (10 * SECOND)

static void request_counters(struct daemon *daemon);
static void request_history(struct daemon *daemon);

static void on_due(uv_timer_t *timer)
{
    struct daemon *daemon = timer->data;

    if (daemon->until == 0)
        request_counters(daemon);
    else
        request_history(daemon);
}

static bool expects_more(const struct daemon *daemon)
{
    const bool ops_missing = daemon->ops.seen < daemon->ops.expected && !daemon->history.full;
    const bool caps_missing = daemon->caps.seen < daemon->caps.expected && daemon->caps.seen > 0;

    return !daemon_has_failed(daemon) && (ops_missing || caps_missing) &&
           clock_mono() < daemon->set->stopped.mono + daemon->set->kind->linger;
}

static void end_poll(struct daemon *daemon, const struct error *error)
{
    if (error != NULL) {
        daemon->interrupted |= !daemon_has_failed(daemon);
        in_flight_free(&daemon->stuck);
    }
    daemon->error = error != NULL ? *error : (struct error){0};
    daemon->polled = true;
    coverage_counter_commit(&daemon->ops);
    if (daemon_set_is_stopping(daemon->set)) {
        daemon->drained = !expects_more(daemon);
        if (!daemon->drained)
            loop_after(daemon->timer, LINGER_INTERVAL, on_due);
    } else if (daemon_is_of_kind(daemon) || asok_is_timeout(&daemon->error)) {
        const int64_t earliest = clock_wall() + MIN_POLL_GAP - POLL_PHASE;
        loop_after(daemon->timer, MIN_POLL_GAP + POLL_INTERVAL - earliest % POLL_INTERVAL, on_due);
    }
    daemon_set_check_done(daemon->set);
}

/* Ops in flight */

static void on_in_flight_data(struct span piece, void *owner)
{
    struct daemon *daemon = owner;

    daemon->asked = 0;
    op_history_feed(&daemon->in_flight_parser, piece);
}

static void on_in_flight(json_t *reply, const struct error *error, void *owner)
{
    struct daemon *daemon = owner;
    struct error refusal;

    (void)reply;
    daemon->call = NULL;
    daemon->asked = 0;
    if (error == NULL && !op_history_end(&daemon->in_flight_parser, &refusal))
        error = &refusal;
    in_flight_free(&daemon->stuck);
    daemon->stuck = daemon->next_stuck;
    daemon->next_stuck = (struct in_flight){0};
    end_poll(daemon, error);
}

/* The parser starts afresh, because here an op matters again in each dump that has it. */
static void request_in_flight(struct daemon *daemon)
{
    in_flight_free(&daemon->next_stuck);
    op_history_free(&daemon->in_flight_parser);
    daemon->in_flight_parser =
        (struct op_history){.on_op = in_flight_add, .owner = &daemon->next_stuck};
    daemon->asked = clock_mono();
    daemon->call = asok_start(daemon->socket, asok_command("dump_ops_in_flight"),
                              (struct asok_options){on_in_flight, daemon, on_in_flight_data});
}

/* History */

static void on_op(const struct dumped_op *op, void *owner)
{
    struct daemon *daemon = owner;
    struct daemon_set *set = daemon->set;
    const int64_t counted = set->kind->counts_at_end ? op->ended : op->started;
    struct span description = span_of(op->description);

    /* Timestamps then no longer tell old ops from new, but the old ones are all known by now. */
    if (daemon->dumped && op->ended < daemon->since - LATEST_ENTRY)
        daemon->since = 0;
    if (!span_strip_prefix(&description, set->kind->op_prefix) || counted < daemon->since ||
        (daemon->until != 0 && op->started > daemon->until))
        return;
    /* Coverage is of the ops that the daemon counted; rows are of those that started in the run. */
    daemon->ops.seen++;
    if (op->started >= daemon->since &&
        (!daemon_set_is_stopping(set) || op->started <= set->stopped.wall))
        op_queue_offer(&set->queue,
                       &(struct ceph_op){daemon, span_of(op->description), span_of(op->address),
                                         op->latency, RESULT_UNKNOWN});
}

static void on_history_data(struct span piece, void *owner)
{
    struct daemon *daemon = owner;

    op_history_feed(&daemon->history, piece);
}

static void on_history(json_t *reply, const struct error *error, void *owner)
{
    struct daemon *daemon = owner;
    struct error refusal;

    (void)reply;
    daemon->call = NULL;
    if (error == NULL && !op_history_end(&daemon->history, &refusal))
        error = &refusal;
    if (error != NULL) {
        end_poll(daemon, error);
        return;
    }
    daemon->dumped = true;
    request_in_flight(daemon);
}

static void request_history(struct daemon *daemon)
{
    daemon_log_read(daemon);
    if (!daemon->set->wants_ops) {
        end_poll(daemon, NULL);
        return;
    }
    op_history_begin(&daemon->history);
    daemon->call = asok_start(daemon->socket, asok_command("dump_historic_ops"),
                              (struct asok_options){on_history, daemon, on_history_data});
}

/* Setup */

static void on_tuned(const struct error *error, void *owner)
{
    struct daemon *daemon = owner;

    daemon->asked = 0;
    free(daemon->tuning_error);
    daemon->tuning_error = error != NULL ? xstrdup(error->text) : NULL;
    daemon->needs_setup = error != NULL && asok_is_timeout(error);
    request_history(daemon);
}

static void start_tuning(struct daemon *daemon)
{
    struct daemon_set *set = daemon->set;
    unsigned tunables = 0;
    struct error error;

    if (set->wants_ops)
        tunables |= TUNABLE_BIT(set->kind->duration) | TUNABLE_BIT(set->kind->size);
    if (daemon_log_is_open(&daemon->log))
        tunables |= TUNABLE_BIT(TUNE_MESSAGE_LOG);

    if (!set->source->context->tune_history || tunables == 0) {
        on_tuned(NULL, daemon);
    } else if (!restorer_add(&set->restorer, daemon->socket, &error)) {
        error_add_context(&error, "its settings were not changed");
        on_tuned(&error, daemon);
    } else {
        config_override_apply(&daemon->override, tunables);
    }
}

static void on_log_file(json_t *reply, const struct error *error, void *owner)
{
    struct daemon *daemon = owner;

    daemon->call = NULL;
    if (error != NULL) {
        daemon->asked = 0;
        end_poll(daemon, error);
        return;
    }
    daemon_log_open(daemon, json_get_text(reply, "log_file"));
    start_tuning(daemon);
}

static void start_setup(struct daemon *daemon)
{
    daemon->asked = clock_mono();
    if (daemon->set->wants_results || daemon->set->wants_log_lines)
        daemon->call = asok_start(daemon->socket, asok_config_get("log_file"),
                                  (struct asok_options){on_log_file, daemon});
    else
        start_tuning(daemon);
}

/* Counters */

static void record_counters(struct daemon *daemon, const json_t *counters, const json_t *ops)
{
    const struct daemon_kind *kind = daemon->set->kind;
    const bool first = !daemon->recognised;

    if (first || asok_is_gone(&daemon->error) ||
        (uint64_t)json_integer_value(ops) < daemon->ops.total)
        daemon->needs_setup = true;
    if (first)
        daemon->since = clock_wall();
    if (daemon_set_is_stopping(daemon->set))
        daemon->until = clock_wall();
    if (daemon->set->wants_ops)
        coverage_counter_read(&daemon->ops, ops, first);
    if (kind->on_counters != NULL)
        kind->on_counters(daemon, counters, first);
    daemon->recognised = true;
}

static void on_counters(json_t *reply, const struct error *error, void *owner)
{
    struct daemon *daemon = owner;
    const struct daemon_kind *kind = daemon->set->kind;
    const json_t *counters = json_object_get(reply, kind->name);
    const json_t *ops = json_object_get(counters, kind->counter);

    daemon->call = NULL;
    daemon->asked = 0;
    if (!json_is_integer(ops)) {
        /* A known daemon without the counter is starting, or is an MDS that has become a standby.
         */
        const struct error inactive = {ENOENT, "it is not active"};
        end_poll(daemon, error == NULL && daemon->recognised ? &inactive : error);
        return;
    }
    record_counters(daemon, counters, ops);
    if (daemon_set_is_stopping(daemon->set))
        loop_after(daemon->timer, LINGER_INTERVAL, on_due);
    else if (daemon->needs_setup)
        start_setup(daemon);
    else
        request_history(daemon);
}

static void request_counters(struct daemon *daemon)
{
    json_t *request = json_pack("{ssss}", "prefix", "perf dump", "logger", daemon->set->kind->name);

    daemon->asked = clock_mono();
    daemon->call =
        asok_start(daemon->socket, request,
                   (struct asok_options){on_counters, daemon, .timeout = COUNTERS_TIMEOUT});
}

struct daemon *daemon_new(struct daemon_set *set, const char *socket)
{
    struct daemon *daemon = xcalloc(1, sizeof *daemon);

    daemon->set = set;
    daemon->socket = xstrdup(socket);
    daemon->name = ceph_socket_daemon_name(socket);
    daemon->history = (struct op_history){.on_op = on_op, .owner = daemon};
    daemon->override = (struct config_override){daemon->socket, on_tuned, daemon};
    daemon->timer = loop_timer(daemon);
    if (set->kind->init != NULL)
        set->kind->init(daemon);
    request_counters(daemon);
    return daemon;
}

bool daemon_is_of_kind(const struct daemon *daemon)
{
    struct span name = span_of(daemon->name);

    return daemon->recognised || span_strip_prefix(&name, daemon->set->kind->name);
}

bool daemon_is_overdue(const struct daemon *daemon)
{
    return daemon->asked != 0 && clock_mono() - daemon->asked > OVERDUE_AFTER;
}

void daemon_drain(struct daemon *daemon)
{
    /* The end of the probe does not wait for a daemon that is known to hang. */
    const bool hung = asok_is_timeout(&daemon->error) && daemon_is_overdue(daemon);

    asok_cancel(daemon->call);
    daemon->call = NULL;
    daemon->asked = 0;
    config_override_cancel(&daemon->override);
    loop_check(uv_timer_stop(daemon->timer));
    if (!daemon->polled && !daemon->recognised)
        daemon->error = (struct error){ETIMEDOUT, "it has not answered"};
    if (daemon->recognised && !hung)
        request_counters(daemon);
    else
        daemon->drained = true;
}

void daemon_free(struct daemon *daemon)
{
    asok_cancel(daemon->call);
    loop_close(daemon->timer);
    if (daemon->set->kind->free != NULL)
        daemon->set->kind->free(daemon);
    config_override_release(&daemon->override);
    op_history_free(&daemon->history);
    op_history_free(&daemon->in_flight_parser);
    in_flight_free(&daemon->stuck);
    in_flight_free(&daemon->next_stuck);
    daemon_log_free(&daemon->log);
    free(daemon->tuning_error);
    free(daemon->socket);
    free(daemon->name);
    free(daemon);
}
