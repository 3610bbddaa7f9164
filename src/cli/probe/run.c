/* statspool probe run: one query, with no agent. */
#include <unistd.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/probe/common.h"

struct probe_run {
    struct probe *probe;
    bool interrupted;
    bool done;
    bool ok;
    struct error *error;
};

static void on_end(struct probe *probe, const struct error *error, void *owner)
{
    struct probe_run *run = owner;

    (void)probe;
    run->done = true;
    run->ok = error == NULL;
    if (error != NULL)
        *run->error = *error;
}

/* The first waits for the last events; a second does not. */
static void on_signal(uv_signal_t *handle, int signal)
{
    struct probe_run *run = handle->data;

    (void)signal;
    run->done = run->done || run->interrupted;
    run->interrupted = true;
    probe_stop(run->probe);
}

static void announce(const struct query *query)
{
    if (!query_ends(query) && isatty(STDERR_FILENO))
        log_info("counting until Ctrl-C");
}

static bool run_here(const struct invocation *invocation, const struct query *query,
                     struct error *error)
{
    const struct node *node = &invocation->config->node;
    struct probe_run run = {.ok = true, .error = error};
    struct stop_signals signals = loop_catch_stop(STOP_AT_HANGUP_TOO, on_signal, &run);
    struct result result = {0};

    run.probe =
        probe_start(query, &(struct probe_context){node->root, &node->ceph}, on_end, &run, error);
    if (run.probe != NULL) {
        announce(query);
        loop_run_until(&run.done);
        probe_take(run.probe, PROBE_SO_FAR, &result);
    }
    const bool ok = run.probe != NULL && run.ok;
    probe_free(run.probe);
    loop_release_stop(&signals);
    if (ok)
        probe_cli_show(invocation, &result, NULL);
    result_free(&result);
    return ok;
}

static void on_hosts_end(void *done)
{
    *(bool *)done = true;
}

static bool run_on_hosts(const struct invocation *invocation, const struct query *query,
                         struct remote_options options, struct error *error)
{
    bool done = false;
    struct stop_signals signals = loop_catch_stop(STOP_AT_HANGUP_TOO, loop_set_flag, &done);
    struct result result;

    options.on_end = on_hosts_end;
    options.owner = &done;
    struct remote *hosts = remote_start(query, &options);
    announce(query);
    loop_run_until(&done);
    const size_t answers = remote_take(hosts, &result);
    json_t *extra = check_alloc(json_pack("{s:o}", "hosts", remote_to_json(hosts)));
    remote_free(hosts);
    loop_release_stop(&signals);
    probe_cli_show(invocation, &result, extra);
    json_decref(extra);
    result_free(&result);
    return answers > 0 || fail(error, "no host has answered");
}

static enum exit_status run_query(struct invocation *invocation, struct error *error)
{
    struct remote_options options = {.interval = SECOND, .take = PROBE_SO_FAR};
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
    .flags = {{"json", NULL, "print JSON in place of a table"}, HOST_FLAGS},
    .run = run_query,
};
