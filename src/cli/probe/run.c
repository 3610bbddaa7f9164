/* statspool probe run: one query, with no agent. */
#include "cli/commands.h"
#include "cli/probe/common.h"
#include "probe/foreground.h"

static bool run_here(const struct invocation *invocation, const struct query *query,
                     struct error *error)
{
    const struct probe_context context = probe_cli_context(invocation);
    struct result result = {0};
    const bool ok = probe_run_local(query, &context, &result, error);

    if (ok)
        probe_cli_show(invocation, &result, NULL);
    result_free(&result);
    return ok;
}

static bool run_on_hosts(const struct invocation *invocation, const struct query *query,
                         struct remote_options options, struct error *error)
{
    struct result result;
    json_t *hosts = NULL;
    const size_t answers = probe_run_remote(query, options, &result, &hosts);
    json_t *extra = check_alloc(json_pack("{s:o}", "hosts", hosts));

    probe_cli_show(invocation, &result, extra);
    json_decref(extra);
    result_free(&result);
    return answers > 0 || fail(error, "no host has answered");
}

static enum exit_status run_query(struct invocation *invocation, struct error *error)
{
    struct remote_options options = {.interval = SECOND, .period = PROBE_SO_FAR};
    struct query query;

    if (!probe_cli_read_hosts(invocation, &options, error) ||
        !probe_cli_read_query(invocation, 0, &query, error))
        return EXIT_USAGE;
    const bool ok = options.names->count > 0 ? run_on_hosts(invocation, &query, options, error)
                                             : run_here(invocation, &query, error);
    query_free(&query);
    return exit_status_of(ok);
}

const struct command PROBE_RUN_COMMAND = {
    .name = "probe run",
    .operands = "QUERY",
    .summary = "Count live I/O as a query says, until it ends or Ctrl-C, and print the totals",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .flags = {{"json", NULL, "print JSON in place of a table"}, TUNE_HISTORY_FLAG, HOST_FLAGS},
    .config_mode = CONFIG_BEST_EFFORT,
    .run = run_query,
};
