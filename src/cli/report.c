/* statspool report */
#include "report/report.h"

#include <stdio.h>

#include "base/codec/json_read.h"
#include "cli/commands.h"
#include "cli/history_flags.h"
#include "cli/output.h"

static void print_report(const json_t *report)
{
    const json_t *findings = json_object_get(report, "findings");
    const json_t *not_checked = json_object_get(report, "not_checked");
    const bool too_short = json_is_true(json_object_get(report, "too_short"));
    const char *severity = "";

    if (json_get_string(report, "host") == NULL) {
        puts("Nothing was checked: the history has no points of a node in this range.\n"
             "\"statspool history\" lists what it has. If its names were changed, give\n"
             "the node's settings with --config.");
        return;
    }
    printf("%s, from %s to %s\n", json_get_text(report, "host"), json_get_text(report, "since"),
           json_get_text(report, "until"));
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (strcmp(severity, json_get_text(finding, "severity")) != 0) {
            severity = json_get_text(finding, "severity");
            printf("\n%s\n", strcmp(severity, "critical") == 0 ? "Critical" : "Warnings");
        }
        finding_print(finding);
    }
    if (json_array_size(findings) == 0)
        printf("\nNo findings, from %zu checks\n",
               json_array_size(json_object_get(report, "checked")));
    if (json_array_size(not_checked) > 0 || too_short)
        puts("\nNot checked");
    if (too_short)
        puts("  Faults that count only after up to two minutes: the range is shorter than that");
    for (size_t i = 0; i < json_array_size(not_checked); i++)
        printf("  %s: %s\n", json_get_text(json_array_get(not_checked, i), "title"),
               json_get_text(json_array_get(not_checked, i), "reason"));
}

static enum exit_status run_report(struct invocation *invocation, struct error *error)
{
    const struct config *config = invocation->config;
    const char *spool_dir = flag_spool_dir(invocation, error);
    struct history_range range;

    if (spool_dir == NULL || !flag_history_range(invocation, &range, error))
        return EXIT_USAGE;
    /* One point from a clock that ran ahead would widen every interval. */
    if (flag_value(invocation, "until") == NULL)
        range.times.last = clock_wall();
    const struct report_query query = {spool_dir, range, config->node.hostname, &config->specs,
                                       &config->filter_list};
    json_t *report = report_read(&query, error);
    if (report == NULL)
        return EXIT_FAILED;
    output_document(report, flag_value(invocation, "json") != NULL, print_report);
    return EXIT_DONE;
}

const struct command REPORT_COMMAND = {
    .name = "report",
    .summary = "Diagnose this node from its history, and print what is wrong",
    .flags = {SINCE_FLAG, UNTIL_FLAG, SPOOL_FLAG, {"json", NULL, "print JSON"}},
    .config_mode = CONFIG_BEST_EFFORT,
    .run = run_report,
};
