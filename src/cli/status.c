/* statspool status: one JSON document, printed as it is, by status_text, or as one verdict. */
#include <stdio.h>

#include "agent/status/status_check.h"
#include "agent/status/status_report.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/status_text.h"

/* The line and the exit status are those of a Nagios plugin, in whose output "|" starts metrics. */
static enum exit_status run_check(const struct invocation *invocation, struct error *error)
{
    static const char *const NAMES[] = {"OK", "WARNING", "CRITICAL", "UNKNOWN"};
    enum health health = HEALTH_UNKNOWN;
    struct buf summary = {0};
    json_t *report = NULL;

    if (flag_value(invocation, "json") != NULL)
        error_set(error, 0, "--check and --json cannot be combined");
    else
        report = status_report_make(invocation->config, error);
    if (report != NULL)
        health = status_check(report, &summary);
    else
        text_add_printable(&summary, span_of(error->text));
    for (size_t i = 0; i < summary.length; i++)
        if (summary.data[i] == '|')
            summary.data[i] = '/';
    printf("STATSPOOL %s: %s\n", NAMES[health], buf_text(&summary));
    buf_free(&summary);
    json_decref(report);
    error->text[0] = '\0';
    return (enum exit_status)health;
}

static enum exit_status run_status(struct invocation *invocation, struct error *error)
{
    if (flag_value(invocation, "check") != NULL)
        return run_check(invocation, error);

    json_t *report = status_report_make(invocation->config, error);
    if (report == NULL)
        return EXIT_FAILED;
    output_document(report, flag_value(invocation, "json") != NULL, status_print);
    return EXIT_DONE;
}

const struct command STATUS_COMMAND = {
    .name = "status",
    .summary = "Show the children, and each endpoint's backlog, errors and losses",
    .flags = {{"json", NULL, "for scripts"},
              {"check", NULL,
               "one line; exit with 0 (OK), 1 (warning), 2 (critical) or 3 (unknown)"}},
    .config_mode = CONFIG_BEST_EFFORT,
    .reports_config_problem = true,
    .run = run_status,
};
