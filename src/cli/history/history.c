/* statspool history */
#include <stdio.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/history/contents.h"
#include "cli/history/field_lookup.h"
#include "cli/history/points.h"
#include "cli/history/summary_text.h"
#include "cli/history_flags.h"
#include "cli/output.h"
#include "history/reader.h"

#define OUTPUT_PIECE (64 * KIB)

struct history_run {
    struct history_query query;
    struct selection selection;
    struct field_lookup lookup;
    struct summary summary;
    struct inventory inventory;
    struct buf output;
    bool matched;
};

static bool accept_series(struct span key, void *context)
{
    return selection_has_series(&((struct history_run *)context)->selection, key);
}

static void write_output(struct history_run *run, size_t at_least)
{
    if (run->output.length < at_least)
        return;
    output_lines(buf_span(&run->output));
    run->output.length = 0;
}

static bool print_line(const struct line *line, void *context)
{
    struct history_run *run = context;

    if (history_add_line(&run->output, line, &run->selection))
        run->matched = true;
    write_output(run, OUTPUT_PIECE);
    return true;
}

/* A comma goes before each object but the first, so that every piece of output is complete lines.
 */
static bool print_json(const struct line *line, void *context)
{
    struct history_run *run = context;
    const size_t start = run->output.length;

    buf_add_text(&run->output, run->matched ? "," : " ");
    if (history_add_json(&run->output, line, &run->selection)) {
        buf_add_char(&run->output, '\n');
        run->matched = true;
    } else {
        run->output.length = start;
    }
    write_output(run, OUTPUT_PIECE);
    return true;
}

static bool add_to_summary(const struct line *line, void *context)
{
    struct history_run *run = context;

    summary_add(&run->summary, line);
    run->matched = run->summary.series_count > 0;
    return true;
}

static bool add_to_inventory(const struct line *line, void *context)
{
    struct history_run *run = context;

    inventory_add(&run->inventory, line);
    run->matched = true;
    return true;
}

static void warn_of_missing_columns(const struct summary *summary)
{
    const struct strlist *fields = &summary->selection->fields;

    for (size_t i = 0; i < fields->count && !summary->columns_omitted; i++) {
        const struct strlist pattern = {&fields->items[i], 1};
        bool found = false;
        for (size_t column = 0; column < summary->column_count && !found; column++)
            found = strlist_matches(&pattern, summary->columns[column].name);
        if (!found)
            log_warning("none of these points has a field \"%s\"", fields->items[i]);
    }
}

static bool print_history(struct history_run *run, bool as_lines, bool as_json, struct error *error)
{
    struct history_query *query = &run->query;

    if (as_lines)
        query->visit = print_line;
    else if (run->selection.series.measurements.count == 0)
        query->visit = add_to_inventory;
    else
        query->visit = as_json ? print_json : add_to_summary;
    if (query->visit == print_json)
        buf_add_text(&run->output, "[\n");
    if (!history_read(query, error))
        return false;
    if (query->visit == print_json)
        buf_add_text(&run->output, "]\n");
    write_output(run, 1);
    if (query->visit == add_to_inventory) {
        history_print_contents(&run->inventory, as_json);
    } else if (query->visit == add_to_summary && run->matched) {
        history_print_table(&run->summary);
        warn_of_missing_columns(&run->summary);
    }
    return true;
}

static bool explain_no_match(struct history_run *run, bool keeps_history, struct error *error)
{
    const struct history_query everything = {run->query.spool_dir, ALL_TIME,
                                             .visit = add_to_inventory, .context = run};

    if (!history_read(&everything, error))
        return false;
    if (run->matched)
        history_explain_no_match(&run->inventory, &run->selection, run->query.range);
    else
        log_warning("the history in %s is empty%s", run->query.spool_dir,
                    keeps_history ? "" : "; [spool] is set to keep none");
    return true;
}

static bool read_arguments(struct history_run *run, const struct invocation *invocation,
                           struct error *error)
{
    const struct strlist *operands = &invocation->operands;
    const struct strlist *conditions = flag_values(invocation, "where");

    if (flag_value(invocation, "lines") != NULL && flag_value(invocation, "json") != NULL)
        return fail(error, "--lines and --json cannot be combined");
    for (size_t i = 0; i < conditions->count; i++)
        if (!series_condition_add(&run->selection.series.where, conditions->items[i], error))
            return fail_within(error, "--where");
    selection_prepare(&run->selection);
    for (size_t i = 0; i < operands->count; i++)
        strlist_add(i == 0 ? &run->selection.series.measurements : &run->selection.fields,
                    operands->items[i]);
    run->query.spool_dir = flag_spool_dir(invocation, error);
    return run->query.spool_dir != NULL && flag_time_range(invocation, &run->query.range, error);
}

static enum exit_status run_history(struct invocation *invocation, struct error *error)
{
    const bool keeps_history =
        invocation->config->routes.history || flag_value(invocation, "spool") != NULL;
    struct history_run run = {
        .query = {.accept = accept_series, .context = &run},
        .summary = {&run.selection, field_lookup_find, &run.lookup},
        .lookup = {invocation->config},
    };
    enum exit_status status = EXIT_USAGE;

    if (read_arguments(&run, invocation, error))
        status = exit_status_of(print_history(&run, flag_value(invocation, "lines") != NULL,
                                              flag_value(invocation, "json") != NULL, error) &&
                                (run.matched || explain_no_match(&run, keeps_history, error)));
    buf_free(&run.output);
    inventory_free(&run.inventory);
    summary_free(&run.summary);
    selection_free(&run.selection);
    catalogue_free(&run.lookup.catalogue);
    return status;
}

const struct command HISTORY_COMMAND = {
    .name = "history",
    .operands = "[MEASUREMENT [FIELD...]]",
    .summary = "Print recent points from this node's spool, or list what is there",
    .max_operands = ANY_NUMBER,
    .flags =
        {
            SINCE_FLAG,
            UNTIL_FLAG,
            {"where", "TAG=PATTERN", "only series whose tag matches; may be repeated", true},
            {"lines", NULL, "every point, as line protocol"},
            {"json", NULL, "every point, as JSON"},
            SPOOL_FLAG,
        },
    .config_mode = CONFIG_BEST_EFFORT,
    .run = run_history,
};
