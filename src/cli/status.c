/* statspool status: one JSON document, printed as it is or by status_text. */
#include "agent/status_report.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/status_text.h"

static enum exit_status run_status(struct invocation *invocation, struct error *error)
{
    json_t *report = status_report_make(invocation->config, error);

    if (report == NULL)
        return EXIT_FAILED;
    if (flag_value(invocation, "json") != NULL)
        output_json(json_incref(report));
    else
        status_print(report);
    json_decref(report);
    return EXIT_DONE;
}

const struct command STATUS_COMMAND = {
    .name = "status",
    .summary = "Show the children, and each endpoint's backlog, errors and losses",
    .flags = {{"json", NULL, "for scripts"}},
    .config_mode = CONFIG_BEST_EFFORT,
    .run = run_status,
};
