#include "downsample/database.h"

#include "base/log.h"
#include "base/text.h"
#include "downsample/retention.h"

#define SURVEY "SHOW RETENTION POLICIES;\nSHOW MEASUREMENTS"

/* A long walk starts again from the top after this, so that new minutes do not wait for old. */
#define MAX_WALK (5 * MINUTE)

/* The most work that a kill can undo. */
#define SAVE_INTERVAL (2 * SECOND)

struct measurement_state {
    struct database *database;
    struct measurement_pass walk;
    char *topic;
    bool wanted;   /* a walk is to begin once none is under way */
    int64_t began; /* monotonic times */
    int64_t saved;
    int64_t retention;
    bool listed; /* by the survey that is being read */
};

struct database *database_new(const char *name, struct downsample_context *context)
{
    struct database *database = xcalloc(1, sizeof *database);

    database->name = xstrdup(name);
    database->context = context;
    return database;
}

static void complain(struct database *database, const char *topic, const char *text)
{
    database->context->failed = true;
    status_alert(&database->status, topic, "%s", text);
}

static struct measurement_state *add_table(struct database *database, const char *measurement)
{
    struct downsample_context *context = database->context;
    struct measurement_state *table = xcalloc(1, sizeof *table);
    char *identity = xformat("%s\n%s\n%s", context->address, database->name, measurement);

    table->database = database;
    table->topic = xformat("%s in %s", measurement, database->name);
    table->walk.measurement = xstrdup(measurement);
    table->walk.progress = &context->progress;
    checkpoint_open(&table->walk.checkpoint, context->state_directory, span_of(identity));
    map_put(&database->tables, span_of(measurement), table);
    free(identity);
    return table;
}

/* A failure here costs only time, so it does not fail the run. */
static void save(struct measurement_state *table)
{
    struct status_slot *status = &table->database->context->status;
    struct error error;

    table->saved = clock_mono();
    if (!table->walk.checkpoint.changed)
        return;
    if (checkpoint_save(&table->walk.checkpoint, &error))
        status_clear(status, "state");
    else
        status_alert(status, "state", "%s", error.text);
}

static void free_table(void *value)
{
    struct measurement_state *table = value;

    walk_abandon(&table->walk);
    save(table);
    checkpoint_close(&table->walk.checkpoint);
    free(table->walk.measurement);
    free(table->topic);
    free(table);
}

static void begin_if_wanted(struct measurement_state *table)
{
    if (!table->wanted || table->walk.active)
        return;
    table->wanted = false;
    table->began = clock_mono();
    table->saved = table->began;
    walk_begin(&table->walk, table->database->context->period, table->retention);
}

/* Follows whatever may have moved a walk on. */
static void settle(struct measurement_state *table)
{
    const struct measurement_pass *walk = &table->walk;

    if (walk->failures > 0)
        complain(table->database, table->topic, walk->failure.text);
    else if (!walk->active)
        status_clear(&table->database->status, table->topic);
    if (!walk->active || clock_mono() - table->saved > SAVE_INTERVAL)
        save(table);
    begin_if_wanted(table);
}

static void want_walk(struct database *database, const char *measurement, int64_t retention)
{
    struct measurement_state *table = map_get(&database->tables, span_of(measurement));

    if (table == NULL)
        table = add_table(database, measurement);
    table->listed = true;
    table->wanted = true;
    table->retention = retention;
    if (table->walk.active && clock_mono() - table->began > MAX_WALK)
        walk_abandon(&table->walk);
    begin_if_wanted(table);
}

static bool keep_if_listed(struct span measurement, void *value, void *context)
{
    struct measurement_state *table = value;
    const bool keep = table->listed || table->walk.active;

    (void)measurement;
    (void)context;
    table->listed = false;
    if (!keep) {
        status_clear(&table->database->status, table->topic);
        free_table(table);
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

static void take_survey(struct database *database, const json_t *results)
{
    const struct policies policies = policies_read(results);
    const int64_t retention = MIN(policies.seconds, policies.minutes);
    struct strlist measurements = {0};

    database->served = retention > 0;
    if (!database->served && database->context->named)
        complain(database, database->name,
                 "it needs the retention policies " SECONDS_POLICY " and " MINUTES_POLICY
                 ", which `statspool db init` adds");
    else
        status_clear(&database->status, database->name);
    if (database->served) {
        warn_if_expired(database, retention);
        influxql_names(results, 1, &measurements);
    }
    for (size_t i = 0; i < measurements.count; i++)
        want_walk(database, measurements.items[i], retention);
    map_filter(&database->tables, keep_if_listed, NULL);
    strlist_free(&measurements);
}

void database_begin_pass(struct database *database)
{
    database->survey_wanted = !database->surveying;
    database->spent = 0;
}

static bool note_if_more_urgent(struct span measurement, void *value, void *context)
{
    struct measurement_state *table = value;
    struct measurement_state **best = context;

    (void)measurement;
    if (walk_urgency(&table->walk) > (*best != NULL ? walk_urgency(&(*best)->walk) : 0))
        *best = table;
    return true;
}

static struct measurement_state *most_urgent(struct database *database)
{
    struct measurement_state *best = NULL;

    map_filter(&database->tables, note_if_more_urgent, &best);
    return best;
}

bool database_has_work(struct database *database)
{
    return database->survey_wanted || most_urgent(database) != NULL;
}

bool database_take_turn(struct database *database, struct turn *turn, struct buf *statements)
{
    *turn = (struct turn){database};
    if (database->survey_wanted) {
        database->survey_wanted = false;
        database->surveying = true;
        buf_add_text(statements, SURVEY);
    } else {
        turn->table = most_urgent(database);
        turn->step = walk_take(&turn->table->walk, statements);
        if (turn->step == NULL) {
            settle(turn->table);
            return false;
        }
    }
    database->running++;
    return true;
}

void database_end_turn(const struct turn *turn, const struct influxql_reply *reply)
{
    struct database *database = turn->database;

    database->running--;
    if (turn->table != NULL)
        walk_answer(&turn->table->walk, turn->step, reply);
    else
        database->surveying = false;
    if (reply == NULL)
        return;
    database->spent += reply->elapsed;
    if (turn->table != NULL)
        settle(turn->table);
    else if (reply->outcome == INFLUXQL_DONE)
        take_survey(database, reply->results);
    else
        complain(database, database->name, reply->error.text);
}

void database_free(struct database *database)
{
    map_free(&database->tables, free_table);
    free(database->name);
    free(database);
}
