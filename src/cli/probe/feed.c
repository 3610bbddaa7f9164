/* statspool probe feed */
#include "probe/feed.h"
#include "cli/commands.h"
#include "cli/probe/common.h"

static enum exit_status run_feed(struct invocation *invocation, struct error *error)
{
    const struct probe_context context = probe_cli_context(invocation);
    const enum probe_period period =
        flag_value(invocation, "totals") != NULL ? PROBE_SO_FAR : PROBE_INTERVAL;
    int64_t interval = 0;
    struct query query;

    if (!probe_cli_read_interval(invocation, &interval, error) ||
        !probe_cli_read_query(invocation, 0, &query, error))
        return EXIT_USAGE;
    const bool ok = probe_feed(&query, &context, period, interval, error);
    query_free(&query);
    return exit_status_of(ok);
}

const struct command PROBE_FEED_COMMAND = {
    .name = "probe feed",
    .operands = "QUERY",
    .summary = "Print a query's result as a line of JSON each interval; --host runs this over ssh",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .flags = {{"interval", "DURATION", "the time between lines (default: 1s)"},
              {"totals", NULL, "count from the start, not from the line before"},
              TUNE_HISTORY_FLAG},
    .config_mode = CONFIG_BEST_EFFORT,
    .run = run_feed,
};
