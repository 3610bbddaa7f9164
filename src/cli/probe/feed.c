/* statspool probe feed: the far end of --host. probe/remote.h describes its lines. */
#include <unistd.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/probe/common.h"

struct probe_feed {
    struct probe *probe;
    enum probe_take take;
    int64_t interval;
    bool done;
    bool ok;
    struct error *error;
};

/* Not by way of output.h: when the reader has gone, the probe must still put settings back. */
static void send_result(struct probe_feed *feed, bool final)
{
    struct result result;

    probe_take(feed->probe, feed->take, &result);
    json_t *json = check_alloc(json_pack("{s:b, s:o}", "final", final, "result",
                                         result_to_json(&result, RESULT_MERGEABLE)));
    char *text = check_alloc(json_dumps(json, JSON_COMPACT));
    feed->ok = (file_write_fd(STDOUT_FILENO, span_of(text)) &&
                file_write_fd(STDOUT_FILENO, span_of("\n"))) ||
               fail_errno(feed->error, "cannot write to standard output");
    feed->done = final || !feed->ok;
    free(text);
    json_decref(json);
    result_free(&result);
}

static void on_tick(uv_timer_t *timer)
{
    struct probe_feed *feed = timer->data;

    loop_after(timer, feed->interval, on_tick);
    if (!feed->done)
        send_result(feed, false);
}

static void on_end(struct probe *probe, const struct error *error, void *owner)
{
    struct probe_feed *feed = owner;

    (void)probe;
    if (error == NULL) {
        send_result(feed, true);
        return;
    }
    *feed->error = *error;
    feed->ok = false;
    feed->done = true;
}

static void on_signal(uv_signal_t *handle, int signal)
{
    const struct probe_feed *feed = handle->data;

    (void)signal;
    probe_stop(feed->probe);
}

static enum exit_status run_feed(struct invocation *invocation, struct error *error)
{
    const struct node *node = &invocation->config->node;
    const bool totals = flag_value(invocation, "totals") != NULL;
    struct probe_feed feed = {.take = totals ? PROBE_SO_FAR : PROBE_INTERVAL, .error = error};
    struct query query;

    if (!probe_cli_read_interval(invocation, &feed.interval, error) ||
        !probe_cli_read_query(invocation, 0, &query, error))
        return EXIT_USAGE;

    struct stop_signals signals = loop_catch_stop(STOP_AT_HANGUP_TOO, on_signal, &feed);
    uv_timer_t *timer = loop_timer(&feed);
    feed.probe =
        probe_start(&query, &(struct probe_context){node->root, &node->ceph}, on_end, &feed, error);
    if (feed.probe != NULL) {
        loop_after(timer, feed.interval, on_tick);
        loop_run_until(&feed.done);
    }
    probe_free(feed.probe);
    loop_close(timer);
    loop_release_stop(&signals);
    query_free(&query);
    return exit_status_of(feed.ok);
}

const struct command PROBE_FEED_COMMAND = {
    .name = "probe feed",
    .operands = "QUERY",
    .summary = "Print a query's result as a line of JSON each interval; --host runs this over ssh",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .flags = {{"interval", "DURATION", "the time between lines (default: 1s)"},
              {"totals", NULL, "count from the start, not from the line before"}},
    .run = run_feed,
};
