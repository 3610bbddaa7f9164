#include "agent/janitor.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "agent/child_main.h"
#include "base/loop.h"
#include "pipeline/sink/rollup_state.h"

#define SWEEP_INTERVAL SECOND
#define RECOVER_INTERVAL (3 * SECOND)

/* Losses come in bursts as the limit is crossed again, so a pause this short is no recovery. */
#define QUIET_TIME (10 * MINUTE)

static const struct {
    enum loss loss;
    const char *limit;
} LIMITS[] = {{LOSS_EXPIRED, "max_age"}, {LOSS_EVICTED, "max_size"}, {LOSS_DISK_FULL, "min_free"}};

struct janitor {
    const struct config *config;
    struct status_slot *status;
};

static void alert_of_losses(const struct sweep *sweep, struct status_slot *status)
{
    static int64_t last_loss[COUNT_OF(LIMITS)];
    const int64_t now = clock_mono();

    for (size_t i = 0; i < COUNT_OF(LIMITS); i++) {
        const uint64_t points = sweep->lost[LIMITS[i].loss];
        if (points > 0) {
            last_loss[i] = now;
            status_alert(status, LIMITS[i].limit,
                         "undelivered points are being removed to stay within this limit (%" PRIu64
                         " just now); \"statspool status\" counts them",
                         points);
        } else if (now - last_loss[i] > QUIET_TIME) {
            status_clear(status, LIMITS[i].limit);
        }
    }
}

static void sweep_once(const struct config *config, bool sending, struct status_slot *status)
{
    struct spool spool;
    struct sweep sweep = {&spool, &config->routes, &config->limits, clock_wall(), sending};
    struct error error;

    if (spool_open(&spool, config->spool_dir, SPOOL_CREATE, &error) &&
        sweep_spool(&sweep, &error) &&
        rollup_state_queue_abandoned(&spool, &config->routes, sweep.now, &error))
        status_clear(status, "spool");
    else
        status_alert(status, "spool", "%s", error.text);
    spool_close(&spool);
    alert_of_losses(&sweep, status);
    if (sweep.short_of_space)
        status_alert(status, "disk", "less than min_free is free, so no backlog is kept");
    else
        status_clear(status, "disk");
}

void janitor_sweep_once(const struct config *config)
{
    struct status_slot *status = xcalloc(1, sizeof *status);

    sweep_once(config, false, status);
    free(status);
}

static void on_timer(uv_timer_t *timer)
{
    const struct janitor *janitor = timer->data;

    sweep_once(janitor->config, true, janitor->status);
    loop_after(timer, SWEEP_INTERVAL, on_timer);
}

static void on_recover_due(uv_timer_t *timer)
{
    const struct janitor *janitor = timer->data;
    const struct node *node = &janitor->config->node;

    /* The janitor adopts the detached helpers that `recover` starts, and has no other children. */
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    for (size_t i = 0; i < node->section_count; i++)
        if (node->sections[i].type->recover != NULL)
            node->sections[i].type->recover(node->sections[i].values, janitor->status);
    loop_after(timer, RECOVER_INTERVAL, on_recover_due);
}

bool janitor_main(const struct child_spec *spec, struct status_slot *status)
{
    struct janitor janitor = {spec->config, status};
    uv_timer_t *timer = loop_timer(&janitor);
    uv_timer_t *recover_timer = loop_timer(&janitor);

    loop_after(recover_timer, 0, on_recover_due);
    loop_after(timer, 0, on_timer);
    child_run_until_stopped();
    loop_close(timer);
    loop_close(recover_timer);
    return true;
}
