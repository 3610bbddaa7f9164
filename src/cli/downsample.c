/* statspool downsample */
#include <inttypes.h>

#include "base/text.h"
#include "base/timeparse.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/server_flags.h"
#include "downsample/scheduler.h"

#define DEFAULT_STATE "/var/lib/statspool/downsample"

enum {
    DEFAULT_JOBS = 4,
    MAX_JOBS = 64,
};

/* An age such as "30h", or a date with an optional time and zone. */
static bool parse_time(const char *text, int64_t *time)
{
    int64_t age = 0;

    if (text_to_duration(span_of(text), &age)) {
        *time = MAX(clock_wall() - age, 0);
        return true;
    }
    return timeparse_date(text, "Z", time);
}

static bool read_time(const struct invocation *invocation, const char *flag, int64_t *time,
                      struct error *error)
{
    const char *text = flag_value(invocation, flag);

    return text == NULL || parse_time(text, time) ||
           fail(error, "--%s: \"%s\" is not a time such as 2026-03-01, 2026-03-01T12:00:00Z or 30h",
                flag, text);
}

/* Widens the range to whole minutes, since a partial minute would overwrite a complete one. */
static bool read_range(const struct invocation *invocation, struct period *period,
                       struct error *error)
{
    int64_t from = 0;
    int64_t to = clock_wall();

    if (!read_time(invocation, "from", &from, error) || !read_time(invocation, "to", &to, error))
        return false;
    to = MIN(to, clock_wall());
    *period = (struct period){from - from % MINUTE, (to + MINUTE - 1) / MINUTE * MINUTE};
    return from < to || fail(error, "--from must be before --to, and in the past");
}

static bool read_options(const struct invocation *invocation, struct scheduler_options *options,
                         struct error *error)
{
    static const struct setting JOBS = {"jobs", &NUMBER_TYPE, .min = 1, .max = MAX_JOBS};
    static const struct setting INTERVAL = {"interval", &DURATION_TYPE, .min = SECOND, .max = DAY};
    const char *state = flag_value(invocation, "state");
    const bool backfill =
        flag_value(invocation, "from") != NULL || flag_value(invocation, "to") != NULL;
    int64_t jobs = DEFAULT_JOBS;

    if (!server_check_databases(invocation, error) ||
        !flag_parse(invocation, &JOBS, &jobs, error) ||
        !flag_parse(invocation, &INTERVAL, &options->interval, error))
        return false;
    if (state != NULL && state[0] == '\0')
        return fail(error, "--state needs a directory");
    options->jobs = (size_t)jobs;
    if (backfill || flag_value(invocation, "once") != NULL)
        options->interval = 0;
    if (backfill)
        return read_range(invocation, &options->period, error);
    options->state_directory = state != NULL ? state : DEFAULT_STATE;
    return true;
}

static void show_progress(const struct progress *progress)
{
    if (progress == NULL || progress->planned == 0)
        output_progress("%s", "");
    else
        output_progress("%" PRIu64 "%% checked, %" PRIu64 " minutes rolled up, %" PRIu64 " points",
                        progress->covered * 100 / progress->planned, progress->minutes,
                        progress->points);
}

static enum exit_status run_downsample(struct invocation *invocation, struct error *error)
{
    struct scheduler_options options = {
        .databases = flag_values(invocation, "db"),
        .interval = MINUTE,
        .period = {0, INT64_MAX},
        .show = show_progress,
    };
    const struct http_target *target =
        read_options(invocation, &options, error) ? server_from_flags(invocation, error) : NULL;

    if (target == NULL)
        return EXIT_USAGE;
    struct influxql *client = influxql_new(target);
    const bool ok = scheduler_run(client, &options);
    influxql_free(client);
    return exit_status_of(ok);
}

const struct command DOWNSAMPLE_COMMAND = {
    .name = "downsample",
    .summary = "Keep m1 complete on an InfluxDB 1 server, late data included",
    .flags = {{"db", "NAME", "a database; may be repeated (all with s1 and m1)", true},
              {"jobs", "N", "statements at once (4)"},
              {"state", "DIR", "where to keep checkpoints (" DEFAULT_STATE ")"},
              {"interval", "DURATION", "between passes (1m)"},
              {"once", NULL, "make one pass"},
              {"from", "TIME", "recompute once, from a date, a time or an age"},
              {"to", "TIME", "the end of the range to recompute"},
              SERVER_FLAGS},
    .run = run_downsample,
};
