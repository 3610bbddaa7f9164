#include "downsample/database.h"

#include "base/log.h"
#include "base/text.h"
#include "downsample/retention.h"

#define DISCOVERY_STATEMENTS "SHOW RETENTION POLICIES;\nSHOW MEASUREMENTS"

/* A long pass restarts from the newest data after this, so that new minutes do not wait. */
#define MAX_PASS_TIME (5 * MINUTE)

/* The most work that a kill can undo. */
#define SAVE_INTERVAL (2 * SECOND)

struct measurement_state {
    struct database *database;
    struct measurement_pass pass;
    char *topic;
    bool wanted;   /* a pass should begin when the current one ends */
    int64_t began; /* monotonic times */
    int64_t saved;
    int64_t retention;
    bool listed; /* by the discovery reply that is being read */
};

struct database *database_new(const char *name, struct downsample_context *context)
{
    struct database *database = xcalloc(1, sizeof *database);

    database->name = xstrdup(name);
    database->context = context;
    return database;
}

static void report_failure(struct database *database, const char *topic, const char *text)
{
    database->context->failed = true;
    status_alert(&database->status, topic, "%s", text);
}

static struct measurement_state *add_measurement(struct database *database, const char *measurement)
{
    struct downsample_context *context = database->context;
    struct measurement_state *state = xcalloc(1, sizeof *state);
    char *identity = xformat("%s\n%s\n%s", context->address, database->name, measurement);

    state->database = database;
    state->topic = xformat("%s in %s", measurement, database->name);
    state->pass.measurement = xstrdup(measurement);
    state->pass.progress = &context->progress;
    checkpoint_open(&state->pass.checkpoint, context->state_directory, span_of(identity));
    map_put(&database->measurements, span_of(measurement), state);
    free(identity);
    return state;
}

/* A failure here costs only time, so it does not fail the run. */
static void save(struct measurement_state *state)
{
    struct status_slot *status = &state->database->context->status;
    struct error error;

    state->saved = clock_mono();
    if (!state->pass.checkpoint.changed)
        return;
    if (checkpoint_save(&state->pass.checkpoint, &error))
        status_clear(status, "state");
    else
        status_alert(status, "state", "%s", error.text);
}

static void free_measurement(void *value)
{
    struct measurement_state *state = value;

    pass_abandon(&state->pass);
    save(state);
    checkpoint_close(&state->pass.checkpoint);
    free(state->pass.measurement);
    free(state->topic);
    free(state);
}

static void begin_if_wanted(struct measurement_state *state)
{
    if (!state->wanted || state->pass.active)
        return;
    state->wanted = false;
    state->began = clock_mono();
    state->saved = state->began;
    pass_begin(&state->pass, state->database->context->period, state->retention);
}

/* After each step: reports failures, saves the checkpoint, and starts a pass that is waiting. */
static void update_after_step(struct measurement_state *state)
{
    const struct measurement_pass *pass = &state->pass;

    if (pass->failures > 0)
        report_failure(state->database, state->topic, pass->failure.text);
    else if (!pass->active)
        status_clear(&state->database->status, state->topic);
    if (!pass->active || clock_mono() - state->saved > SAVE_INTERVAL)
        save(state);
    begin_if_wanted(state);
}

static void request_pass(struct database *database, const char *measurement, int64_t retention)
{
    struct measurement_state *state = map_get(&database->measurements, span_of(measurement));

    if (state == NULL)
        state = add_measurement(database, measurement);
    state->listed = true;
    state->wanted = true;
    state->retention = retention;
    if (state->pass.active && clock_mono() - state->began > MAX_PASS_TIME)
        pass_abandon(&state->pass);
    begin_if_wanted(state);
}

static bool keep_if_listed(struct span measurement, void *value, void *context)
{
    struct measurement_state *state = value;
    const bool keep = state->listed || state->pass.active;

    (void)measurement;
    (void)context;
    state->listed = false;
    if (!keep) {
        status_clear(&state->database->status, state->topic);
        free_measurement(state);
    }
    return keep;
}

static void warn_if_expired(const struct database *database, int64_t retention)
{
    const int64_t from = database->context->period.from;

    if (from > 0 && from < clock_wall() - retention)
        log_warning("%s: minutes more than %s old are past its retention, and are left as they are",
                    database->name, text_duration(retention).text);
}

static void handle_discovery(struct database *database, const json_t *results)
{
    const struct policies policies = policies_read(results);
    const int64_t retention = MIN(policies.seconds, policies.minutes);
    struct strlist names = {0};

    database->served = retention > 0;
    if (!database->served && database->context->named)
        report_failure(database, database->name,
                       "it needs the retention policies " SECONDS_POLICY " and " MINUTES_POLICY
                       ", which `statspool db init` adds");
    else
        status_clear(&database->status, database->name);
    if (database->served) {
        warn_if_expired(database, retention);
        influxql_names(results, 1, &names);
    }
    for (size_t i = 0; i < names.count; i++)
        request_pass(database, names.items[i], retention);
    map_filter(&database->measurements, keep_if_listed, NULL);
    strlist_free(&names);
}

void database_begin_pass(struct database *database)
{
    database->discovery_wanted = !database->discovering;
    database->server_time = 0;
}

static bool select_if_more_urgent(struct span measurement, void *value, void *context)
{
    struct measurement_state *state = value;
    struct measurement_state **best = context;

    (void)measurement;
    if (pass_priority(&state->pass) > (*best != NULL ? pass_priority(&(*best)->pass) : 0))
        *best = state;
    return true;
}

static struct measurement_state *most_urgent(struct database *database)
{
    struct measurement_state *best = NULL;

    map_filter(&database->measurements, select_if_more_urgent, &best);
    return best;
}

bool database_has_work(struct database *database)
{
    return database->discovery_wanted || most_urgent(database) != NULL;
}

bool database_next_request(struct database *database, struct database_request *request,
                           struct buf *statements)
{
    *request = (struct database_request){database};
    if (database->discovery_wanted) {
        database->discovery_wanted = false;
        database->discovering = true;
        buf_add_text(statements, DISCOVERY_STATEMENTS);
    } else {
        request->state = most_urgent(database);
        request->step = pass_next_step(&request->state->pass, statements);
        if (request->step == NULL) {
            update_after_step(request->state);
            return false;
        }
    }
    database->running++;
    return true;
}

void database_end_request(const struct database_request *request,
                          const struct influxql_reply *reply)
{
    struct database *database = request->database;

    database->running--;
    if (request->state != NULL)
        pass_handle_reply(&request->state->pass, request->step, reply);
    else
        database->discovering = false;
    if (reply == NULL)
        return;
    database->server_time += reply->elapsed;
    if (request->state != NULL)
        update_after_step(request->state);
    else if (reply->outcome == INFLUXQL_DONE)
        handle_discovery(database, reply->results);
    else
        report_failure(database, database->name, reply->error.text);
}

void database_free(struct database *database)
{
    map_free(&database->measurements, free_measurement);
    free(database->name);
    free(database);
}
