#include "probe/periodic.h"

#include "base/io/loop.h"

#define ENDED "the query has ended"

/* Hosts answer at their own pace, so their results are merged more often than once an interval. */
#define REMOTE_POLL_INTERVAL (250 * MILLISECOND)

struct periodic_probe {
    const struct periodic_probe_options *options;
    struct probe *probe; /* exactly one of these two is set */
    struct remote *hosts;
    uv_timer_t *timer;
};

static void on_interval(uv_timer_t *timer)
{
    const struct periodic_probe *periodic = timer->data;
    struct result result;

    loop_after(timer, periodic->options->hosts.interval, on_interval);
    probe_get_result(periodic->probe, PROBE_INTERVAL, &result);
    periodic->options->on_result(&result, NULL, periodic->options->owner);
}

static void on_end(struct probe *probe, const struct error *error, void *owner)
{
    const struct periodic_probe *periodic = owner;
    struct result result;

    loop_check(uv_timer_stop(periodic->timer));
    probe_get_result(probe, PROBE_INTERVAL, &result);
    periodic->options->on_result(&result, error != NULL ? error->text : ENDED,
                                 periodic->options->owner);
}

static void on_remote_poll(uv_timer_t *timer)
{
    const struct periodic_probe *periodic = timer->data;
    struct result result;

    loop_after(timer, REMOTE_POLL_INTERVAL, on_remote_poll);
    remote_get_result(periodic->hosts, &result);
    periodic->options->on_result(&result, remote_finished(periodic->hosts) ? ENDED : NULL,
                                 periodic->options->owner);
}

struct periodic_probe *periodic_probe_start(const struct query *query,
                                            const struct periodic_probe_options *options,
                                            struct error *error)
{
    struct periodic_probe *periodic = xcalloc(1, sizeof *periodic);

    periodic->options = options;
    periodic->timer = loop_timer(periodic);
    if (options->hosts.names->count > 0) {
        periodic->hosts = remote_start(query, &options->hosts);
        loop_after(periodic->timer, options->hosts.interval + 2 * REMOTE_POLL_INTERVAL,
                   on_remote_poll);
        return periodic;
    }
    periodic->probe = probe_start(query, &options->context, on_end, periodic, error);
    if (periodic->probe == NULL) {
        periodic_probe_free(periodic);
        return NULL;
    }
    loop_after(periodic->timer, options->hosts.interval, on_interval);
    return periodic;
}

void periodic_probe_free(struct periodic_probe *periodic)
{
    if (periodic == NULL)
        return;
    probe_free(periodic->probe);
    remote_free(periodic->hosts);
    loop_close(periodic->timer);
    free(periodic);
}
