/* statspool db init */
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/server_flags.h"
#include "downsample/database_setup.h"

#define DEFAULT_RESAMPLE (5 * MINUTE)

static bool read_setup(const struct invocation *invocation, struct setup *setup,
                       struct error *error)
{
    static const struct setting RESAMPLE = {"resample", &DURATION_TYPE, .min = 2 * MINUTE,
                                            .max = DAY};

    setup->database = flag_value(invocation, "db");
    if (setup->database == NULL)
        return fail(error, "name the database with --db");
    if (flag_value(invocation, "continuous-queries") != NULL)
        setup->resample = DEFAULT_RESAMPLE;
    else if (flag_value(invocation, "resample") != NULL)
        return fail(error, "--resample needs --continuous-queries");
    return server_check_databases(invocation, error) &&
           flag_parse(invocation, &RESAMPLE, &setup->resample, error) &&
           (setup->resample % MINUTE == 0 || fail(error, "--resample takes whole minutes"));
}

static bool apply(const struct setup *setup, const struct http_target *target, struct buf *report,
                  struct error *error)
{
    struct influxql *client = influxql_new(target);
    const bool ok = setup_apply(setup, client, report, error);

    influxql_free(client);
    return ok;
}

static enum exit_status run_db_init(struct invocation *invocation, struct error *error)
{
    struct setup setup = {0};
    struct buf text = {0};
    bool ok = true;

    if (!read_setup(invocation, &setup, error))
        return EXIT_USAGE;
    if (flag_value(invocation, "print") != NULL) {
        setup_print(&setup, &text);
    } else {
        const struct http_target *target = server_from_flags(invocation, error);
        if (target == NULL)
            return EXIT_USAGE;
        ok = apply(&setup, target, &text, error);
    }
    output_lines(buf_span(&text));
    buf_free(&text);
    return exit_status_of(ok);
}

const struct command DB_INIT_COMMAND = {
    .name = "db init",
    .summary = "Create a database with the retention policies s1 (48 hours) and m1 (365 days)",
    .flags = {{"db", "NAME", "the database"},
              {"continuous-queries", NULL, "also have the server fill m1 from s1"},
              {"resample", "DURATION", "how far back it looks each minute (5m)"},
              {"print", NULL, "print the statements and run none"},
              SERVER_FLAGS},
    .run = run_db_init,
};
