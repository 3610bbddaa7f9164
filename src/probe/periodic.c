#include "probe/periodic.h"

#include "base/loop.h"

#define ENDED "the query has ended"

/* Hosts answer at their own pace, and should not then wait out one of our intervals too. */
#define HOSTS_LOOK (250 * MILLISECOND)

struct periodic_probe {
    const struct periodic_probe_options *options;
    struct probe *probe; /* or else */
    struct remote *hosts;
    uv_timer_t *timer;
};

static void on_interval(uv_timer_t *timer)
{
    const struct periodic_probe *live = timer->data;
    struct result result;

    loop_after(timer, live->options->hosts.interval, on_interval);
    probe_take(live->probe, PROBE_INTERVAL, &result);
    live->options->on_result(&result, NULL, live->options->owner);
}

static void on_end(struct probe *probe, const struct error *error, void *owner)
{
    const struct periodic_probe *live = owner;
    struct result result;

    loop_check(uv_timer_stop(live->timer));
    probe_take(probe, PROBE_INTERVAL, &result);
    live->options->on_result(&result, error != NULL ? error->text : ENDED, live->options->owner);
}

static void on_look(uv_timer_t *timer)
{
    const struct periodic_probe *live = timer->data;
    struct result result;

    loop_after(timer, HOSTS_LOOK, on_look);
    remote_take(live->hosts, &result);
    live->options->on_result(&result, remote_finished(live->hosts) ? ENDED : NULL,
                             live->options->owner);
}

struct periodic_probe *periodic_probe_start(const struct query *query,
                                            const struct periodic_probe_options *options,
                                            struct error *error)
{
    struct periodic_probe *live = xcalloc(1, sizeof *live);

    live->options = options;
    live->timer = loop_timer(live);
    if (options->hosts.names->count > 0) {
        live->hosts = remote_start(query, &options->hosts);
        loop_after(live->timer, options->hosts.interval + 2 * HOSTS_LOOK, on_look);
        return live;
    }
    live->probe = probe_start(query, &options->context, on_end, live, error);
    if (live->probe == NULL) {
        periodic_probe_free(live);
        return NULL;
    }
    loop_after(live->timer, options->hosts.interval, on_interval);
    return live;
}

void periodic_probe_free(struct periodic_probe *live)
{
    if (live == NULL)
        return;
    probe_free(live->probe);
    remote_free(live->hosts);
    loop_close(live->timer);
    free(live);
}
