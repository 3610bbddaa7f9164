#include "downsample/scheduler.h"

#include <inttypes.h>

#include "base/io/file.h"
#include "base/io/loop.h"
#include "base/log.h"
#include "base/process/systemd_notify.h"
#include "downsample/database.h"
#include "downsample/retention.h"

#define STATE_DIRECTORY_MODE 0750
#define WATCHDOG_INTERVAL (5 * SECOND)
#define LISTING_TOPIC "databases"
#define NOTHING_TO_SERVE                                          \
    "no database has both " SECONDS_POLICY " and " MINUTES_POLICY \
    "; `statspool db init` adds them; " USE_ROLLUPS

/* A pass starts this far into its interval, when agents have sent the end of the last minute. */
#define PASS_DELAY (15 * SECOND)

struct scheduler_job {
    struct scheduler *scheduler;
    struct influxql_call *call; /* NULL while the job is free */
    struct database_request request;
};

struct scheduler {
    const struct scheduler_options *options;
    struct influxql *client;
    struct downsample_context context;
    struct database **databases;
    size_t count;
    size_t capacity;
    struct scheduler_job *jobs;
    size_t running;
    struct influxql_call *listing;
    uv_timer_t *timer;
    bool finished;    /* its one pass has run to the end */
    bool unsupported; /* the server cannot do it */
    bool stopped;
};

/* Whether a database that is idle or unknown now may want a job at a later pass. */
static bool expects_other_databases(const struct scheduler_options *options)
{
    return options->interval > 0 && options->databases->count != 1;
}

static bool comes_before(const struct database *one, const struct database *other)
{
    if (one->running != other->running)
        return one->running < other->running;
    return one->server_time < other->server_time;
}

/*
 * The database with the fewest running jobs comes first, then the one that has used the least
 * server time. The service reserves its last job for a database that has none, so that a slow
 * database can never hold all of them.
 */
static struct database *choose_database(const struct scheduler *scheduler)
{
    const bool reserved = scheduler->running + 1 == scheduler->options->jobs &&
                          expects_other_databases(scheduler->options);
    struct database *best = NULL;

    for (size_t i = 0; i < scheduler->count; i++) {
        struct database *database = scheduler->databases[i];
        if ((best == NULL || comes_before(database, best)) && database_has_work(database))
            best = database;
    }
    return best != NULL && best->running > 0 && reserved ? NULL : best;
}

static influxql_callback on_request_done;

static void start_request(struct scheduler *scheduler, struct database *database)
{
    struct scheduler_job *job = scheduler->jobs;
    struct buf statements = {0};

    while (job->call != NULL)
        job++;
    if (database_next_request(database, &job->request, &statements)) {
        job->scheduler = scheduler;
        job->call = influxql_start(scheduler->client, database->name, buf_text(&statements),
                                   on_request_done, job);
        scheduler->running++;
    }
    buf_free(&statements);
}

static void end_pass(struct scheduler *scheduler)
{
    struct downsample_context *context = &scheduler->context;
    bool serves = context->named;

    for (size_t i = 0; i < scheduler->count; i++)
        serves = serves || scheduler->databases[i]->served;
    if (!serves && !context->failed)
        status_info(&context->status, "nothing to do", NOTHING_TO_SERVE);
    if (scheduler->options->interval == 0) {
        scheduler->finished = true;
        scheduler->stopped = true;
    } else {
        context->progress = (struct progress){0};
    }
}

static void dispatch(struct scheduler *scheduler)
{
    while (!scheduler->stopped && scheduler->running < scheduler->options->jobs) {
        struct database *database = choose_database(scheduler);
        if (database == NULL)
            break;
        start_request(scheduler, database);
    }
    if (scheduler->running > 0)
        scheduler->options->show(&scheduler->context.progress);
    else if (!scheduler->stopped && scheduler->listing == NULL)
        end_pass(scheduler);
}

/* Called for every reply. Stops the scheduler and returns false if the server cannot downsample. */
static bool check_support(struct scheduler *scheduler, const struct influxql_reply *reply)
{
    scheduler->options->show(NULL);
    if (reply->outcome == INFLUXQL_UNSUPPORTED && !scheduler->unsupported) {
        log_error("%s: %s; " USE_ROLLUPS, scheduler->context.address, reply->error.text);
        scheduler->unsupported = true;
        scheduler->stopped = true;
    }
    return !scheduler->unsupported;
}

static void on_request_done(const struct influxql_reply *reply, void *owner)
{
    struct scheduler_job *job = owner;
    struct scheduler *scheduler = job->scheduler;

    job->call = NULL;
    scheduler->running--;
    database_end_request(&job->request, check_support(scheduler, reply) ? reply : NULL);
    dispatch(scheduler);
}

static struct database *find_or_add(struct scheduler *scheduler, const char *name)
{
    for (size_t i = 0; i < scheduler->count; i++)
        if (strcmp(scheduler->databases[i]->name, name) == 0)
            return scheduler->databases[i];
    scheduler->databases = xgrow(scheduler->databases, scheduler->count, &scheduler->capacity,
                                 sizeof(struct database *));
    scheduler->databases[scheduler->count] = database_new(name, &scheduler->context);
    return scheduler->databases[scheduler->count++];
}

static void begin_pass(struct scheduler *scheduler, const struct strlist *names)
{
    size_t kept = 0;

    for (size_t i = 0; i < scheduler->count; i++) {
        struct database *database = scheduler->databases[i];
        if (database->running > 0 || strlist_has(names, database->name))
            scheduler->databases[kept++] = database;
        else
            database_free(database);
    }
    scheduler->count = kept;
    for (size_t i = 0; i < names->count; i++)
        database_begin_pass(find_or_add(scheduler, names->items[i]));
}

static void on_listed(const struct influxql_reply *reply, void *owner)
{
    struct scheduler *scheduler = owner;
    struct strlist names = {0};

    scheduler->listing = NULL;
    if (!check_support(scheduler, reply))
        return;
    if (reply->outcome == INFLUXQL_DONE) {
        status_clear(&scheduler->context.status, LISTING_TOPIC);
        influxql_names(reply->results, 0, &names);
        begin_pass(scheduler, &names);
    } else {
        status_alert(&scheduler->context.status, LISTING_TOPIC, "%s", reply->error.text);
        scheduler->context.failed = true;
    }
    strlist_free(&names);
    dispatch(scheduler);
}

static void on_pass_due(uv_timer_t *timer)
{
    struct scheduler *scheduler = timer->data;
    const int64_t interval = scheduler->options->interval;

    scheduler->options->show(NULL);
    if (interval > 0)
        loop_after(timer, interval - (clock_wall() - PASS_DELAY) % interval, on_pass_due);
    if (scheduler->context.named)
        begin_pass(scheduler, scheduler->options->databases);
    else if (scheduler->listing == NULL)
        scheduler->listing =
            influxql_start(scheduler->client, NULL, "SHOW DATABASES", on_listed, scheduler);
    dispatch(scheduler);
}

static void on_watchdog_due(uv_timer_t *timer)
{
    systemd_notify("WATCHDOG=1");
    loop_after(timer, WATCHDOG_INTERVAL, on_watchdog_due);
}

static const char *usable_state_directory(const char *directory)
{
    struct error error;

    if (directory == NULL || file_make_directories(directory, STATE_DIRECTORY_MODE, &error))
        return directory;
    log_warning("%s; with no state, the next start does all the work again", error.text);
    return NULL;
}

static void shut_down(struct scheduler *scheduler)
{
    scheduler->options->show(NULL);
    loop_close(scheduler->timer);
    influxql_cancel(scheduler->listing);
    for (size_t i = 0; i < scheduler->options->jobs; i++) {
        if (scheduler->jobs[i].call == NULL)
            continue;
        influxql_cancel(scheduler->jobs[i].call);
        database_end_request(&scheduler->jobs[i].request, NULL);
    }
    for (size_t i = 0; i < scheduler->count; i++)
        database_free(scheduler->databases[i]);
    free(scheduler->databases);
    free(scheduler->jobs);
}

static bool report_result(const struct scheduler *scheduler)
{
    const struct progress *progress = &scheduler->context.progress;
    const bool complete = scheduler->finished && !scheduler->context.failed;

    if (scheduler->unsupported || scheduler->options->interval > 0)
        return !scheduler->unsupported;
    log_info("rolled up %" PRIu64 " minutes into %" PRIu64 " points%s", progress->minutes,
             progress->points, complete ? "" : "; the work is not complete");
    return complete;
}

bool scheduler_run(struct influxql *client, const struct scheduler_options *options)
{
    struct scheduler scheduler = {.options = options, .client = client};
    struct stop_signals signals =
        loop_catch_stop(STOP_AT_INT_OR_TERM, loop_set_flag, &scheduler.stopped);
    uv_timer_t *watchdog = loop_timer(NULL);

    scheduler.context.address = influxql_address(client);
    scheduler.context.state_directory = usable_state_directory(options->state_directory);
    scheduler.context.period = options->period;
    scheduler.context.named = options->databases->count > 0;
    scheduler.jobs = xcalloc(options->jobs, sizeof *scheduler.jobs);
    scheduler.timer = loop_timer(&scheduler);
    systemd_notify("READY=1");
    on_watchdog_due(watchdog);
    on_pass_due(scheduler.timer);
    loop_run_until(&scheduler.stopped);
    shut_down(&scheduler);
    loop_close(watchdog);
    loop_release_stop(&signals);
    return report_result(&scheduler);
}
