/* statspool probe run: one query, with no agent. */
#include <signal.h>
#include <unistd.h>

#include "base/log.h"
#include "base/loop.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "probe/probe.h"

static const int STOP_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};

struct run {
    struct probe *probe;
    bool interrupted;
    bool done;
    bool ok;
    struct error *error;
};

static void on_end(struct probe *probe, const struct error *error, void *owner)
{
    struct run *run = owner;

    (void)probe;
    run->done = true;
    run->ok = error == NULL;
    if (error != NULL)
        *run->error = *error;
}

/* The first waits for the last events; a second does not. */
static void on_signal(uv_signal_t *handle, int signal)
{
    struct run *run = handle->data;

    (void)signal;
    run->done = run->done || run->interrupted;
    run->interrupted = true;
    probe_stop(run->probe);
}

/* Signals are caught from before the start until after the end, so that settings are put back. */
static bool run_probe(const struct query *query, const struct node *node, struct result *result,
                      struct error *error)
{
    struct run run = {.ok = true, .error = error};
    uv_signal_t *handles[COUNT_OF(STOP_SIGNALS)];

    for (size_t i = 0; i < COUNT_OF(handles); i++)
        handles[i] = loop_signal(STOP_SIGNALS[i], on_signal, &run);
    run.probe =
        probe_start(query, &(struct probe_context){node->root, &node->ceph}, on_end, &run, error);
    if (run.probe != NULL) {
        if (!query_ends(query) && isatty(STDERR_FILENO))
            log_info("counting until Ctrl-C");
        loop_run_until(&run.done);
        probe_take(run.probe, PROBE_SO_FAR, result);
    }
    probe_free(run.probe);
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        loop_close(handles[i]);
    return run.probe != NULL && run.ok;
}

static void show(const struct result *result, bool as_json)
{
    struct buf text = {0};

    if (as_json) {
        output_json(result_to_json(result, RESULT_PLAIN));
        return;
    }
    result_print(result, &text);
    output_lines(buf_span(&text));
    buf_free(&text);
}

static enum exit_status run_query(struct invocation *invocation, struct error *error)
{
    struct buf text = {0};
    struct query query;
    struct result result = {0};

    strlist_join(&invocation->operands, " ", &text);
    const bool understood = query_parse(&query, buf_span(&text), error);
    const bool ok = understood && run_probe(&query, &invocation->config->node, &result, error);

    if (ok)
        show(&result, flag_value(invocation, "json") != NULL);
    result_free(&result);
    query_free(&query);
    buf_free(&text);
    return understood ? exit_status_of(ok) : EXIT_USAGE;
}

const struct command PROBE_RUN_COMMAND = {
    .name = "probe run",
    .operands = "QUERY",
    .summary = "Count live I/O as a query says, until it ends or Ctrl-C, and print the totals",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .flags = {{"json", NULL, "print JSON in place of a table"}},
    .run = run_query,
};
