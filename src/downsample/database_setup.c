#include "downsample/database_setup.h"

#include <inttypes.h>

#include "base/text.h"
#include "downsample/retention.h"
#include "downsample/statements.h"

#define QUERY_NAME "s1_to_m1"
#define UNCHANGED "differs, and is left as it is"

struct retention_policy {
    const char *name;
    int64_t duration;
    const char *written;
};

static const struct retention_policy SECONDS = {SECONDS_POLICY, 48 * HOUR, "48h"};
static const struct retention_policy MINUTES = {MINUTES_POLICY, 365 * DAY, "365d"};

struct setup_run {
    const struct setup *setup;
    struct influxql *client;
    struct buf *report;
    struct buf statement;
};

static void add_database(struct buf *out, const struct setup *setup)
{
    buf_add_text(out, "CREATE DATABASE ");
    influxql_add_name(out, setup->database);
    buf_format(out, " WITH DURATION %s REPLICATION 1 NAME \"%s\"", SECONDS.written, SECONDS.name);
}

static void add_policy(struct buf *out, const struct setup *setup,
                       const struct retention_policy *policy)
{
    buf_format(out, "CREATE RETENTION POLICY \"%s\" ON ", policy->name);
    influxql_add_name(out, setup->database);
    buf_format(out, " DURATION %s REPLICATION 1", policy->written);
}

/* The database is spelled out, or the server would take the one that the request names. */
static void add_continuous_query(struct buf *out, const struct setup *setup)
{
    struct buf quoted = {0};

    influxql_add_name(&quoted, setup->database);
    const char *database = buf_text(&quoted);
    buf_format(out,
               "CREATE CONTINUOUS QUERY \"" QUERY_NAME "\" ON %s RESAMPLE FOR %" PRId64 "m BEGIN "
               "SELECT " ROLLUP_FIELDS " INTO %s.\"" MINUTES_POLICY "\".:MEASUREMENT "
               "FROM %s.\"" SECONDS_POLICY "\"./.*/ " ROLLUP_GROUPS " END",
               database, setup->resample / MINUTE, database, database);
    buf_free(&quoted);
}

void setup_print(const struct setup *setup, struct buf *out)
{
    add_database(out, setup);
    buf_add_text(out, ";\n");
    add_policy(out, setup, &MINUTES);
    buf_add_text(out, ";\n");
    if (setup->resample == 0)
        return;
    add_continuous_query(out, setup);
    buf_add_text(out, ";\n");
}

/* Runs the statement that has been built, and clears it. */
static bool execute(struct setup_run *run, struct error *error)
{
    json_t *results =
        influxql_run(run->client, run->setup->database, buf_text(&run->statement), error);
    const bool ok = results != NULL;

    run->statement.length = 0;
    json_decref(results);
    return ok;
}

static bool ensure_database(struct setup_run *run, struct error *error)
{
    const char *database = run->setup->database;
    json_t *results = influxql_run(run->client, NULL, "SHOW DATABASES", error);
    struct strlist names = {0};

    if (results == NULL)
        return false;
    influxql_names(results, 0, &names);
    const bool exists = strlist_has(&names, database);
    strlist_free(&names);
    json_decref(results);
    if (!exists) {
        add_database(&run->statement, run->setup);
        if (!execute(run, error))
            return fail_within(error, "cannot create the database %s", database);
    }
    buf_format(run->report, "database %s: %s\n", database, exists ? "exists" : "created");
    return true;
}

static bool ensure_policy(struct setup_run *run, const struct retention_policy *policy,
                          int64_t found, bool make_default, struct error *error)
{
    if (found == 0) {
        add_policy(&run->statement, run->setup, policy);
        buf_add_text(&run->statement, make_default ? " DEFAULT" : "");
        if (!execute(run, error))
            return false;
    }
    buf_format(run->report, "retention policy %s: ", policy->name);
    if (found == 0 || found == policy->duration)
        buf_format(run->report, "keeps %s\n", policy->written);
    else
        buf_format(run->report, UNCHANGED ": keeps %s, not %s\n",
                   found == FOREVER ? "data forever" : text_duration(found).text, policy->written);
    return true;
}

static bool ensure_policies(struct setup_run *run, struct error *error)
{
    json_t *results =
        influxql_run(run->client, run->setup->database, "SHOW RETENTION POLICIES", error);
    const struct policies found = policies_read(results);
    const bool takes_default = found.default_name == NULL && found.seconds == 0;
    const char *default_name = found.default_name != NULL ? found.default_name : "unset";
    const bool ok = results != NULL &&
                    ensure_policy(run, &SECONDS, found.seconds, takes_default, error) &&
                    ensure_policy(run, &MINUTES, found.minutes, false, error);

    if (ok && !takes_default && strcmp(default_name, SECONDS.name) != 0)
        buf_format(run->report,
                   "default retention policy: " UNCHANGED
                   ": %s, not %s; add rp=%s to the agent's url\n",
                   default_name, SECONDS.name, SECONDS.name);
    json_decref(results);
    return ok;
}

/* The server accepts the same query again, and refuses another under the same name. */
static bool ensure_continuous_query(struct setup_run *run, struct error *error)
{
    add_continuous_query(&run->statement, run->setup);
    if (execute(run, error))
        buf_format(run->report, "continuous query " QUERY_NAME ": recomputes the last %s\n",
                   text_duration(run->setup->resample).text);
    else if (strstr(error->text, "continuous query already exists") != NULL)
        buf_add_text(run->report, "continuous query " QUERY_NAME ": " UNCHANGED
                                  "; drop it and run this again to replace it\n");
    else
        return false;
    return true;
}

bool setup_apply(const struct setup *setup, struct influxql *client, struct buf *report,
                 struct error *error)
{
    struct setup_run run = {setup, client, report};
    const bool ok = ensure_database(&run, error) && ensure_policies(&run, error) &&
                    (setup->resample == 0 || ensure_continuous_query(&run, error));

    if (!ok && error->code == ENOTSUP)
        error_add_context(error, USE_ROLLUPS);
    buf_free(&run.statement);
    return ok;
}
