#include "probe/feed.h"

#include <errno.h>
#include <unistd.h>

#include "base/codec/json_build.h"
#include "base/io/file.h"
#include "base/io/loop.h"

struct probe_feed {
    struct probe *probe;
    enum probe_period period;
    int64_t interval;
    bool done;
    bool ok;
    struct error *error;
};

/* A write error must not end the process, because the probe has yet to restore Ceph's settings. */
static void send_result(struct probe_feed *feed, bool final)
{
    struct result result;
    struct buf line = {0};

    probe_get_result(feed->probe, feed->period, &result);
    json_t *json = check_alloc(json_pack("{s:b, s:o}", "final", final, "result",
                                         result_to_json(&result, RESULT_MERGEABLE)));
    json_add_line(&line, json);
    feed->ok = file_write_fd(STDOUT_FILENO, buf_span(&line)) ||
               fail_errno(feed->error, "cannot write to standard output");
    feed->done = final || !feed->ok;
    buf_free(&line);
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

bool probe_feed(const struct query *query, const struct probe_context *context,
                enum probe_period period, int64_t interval, struct error *error)
{
    struct probe_feed feed = {.period = period, .interval = interval, .error = error};
    struct stop_signals signals = loop_catch_stop(STOP_AT_HANGUP_TOO, on_signal, &feed);
    uv_timer_t *timer = loop_timer(&feed);

    feed.probe = probe_start(query, context, on_end, &feed, error);
    if (feed.probe != NULL) {
        loop_after(timer, interval, on_tick);
        loop_run_until(&feed.done);
    }
    probe_free(feed.probe);
    loop_close(timer);
    loop_release_stop(&signals);
    return feed.ok;
}
