#include "agent/janitor.h"

#include <inttypes.h>

#include "agent/child_main.h"
#include "base/loop.h"
#include "ceph/config_override.h"
#include "pipeline/sink/rollup_state.h"

#define SWEEP_INTERVAL SECOND

/* Losses come in bursts as the limit is crossed again, so a pause this short is no recovery. */
#define QUIET_TIME (10 * MINUTE)

static const struct {
    enum loss loss;
    const char *limit;
} LIMITS[] = {{LOSS_EXPIRED, "max_age"}, {LOSS_EVICTED, "max_size"}, {LOSS_DISK_FULL, "min_free"}};

struct janitor {
    const struct config *config;
    struct record *record;
};

static void note_losses(const struct sweep *sweep, struct record *record)
{
    static int64_t last_loss[COUNT_OF(LIMITS)];
    const int64_t now = clock_mono();

    for (size_t i = 0; i < COUNT_OF(LIMITS); i++) {
        const uint64_t points = sweep->lost[LIMITS[i].loss];
        if (points > 0) {
            last_loss[i] = now;
            record_trouble(record, LIMITS[i].limit,
                           "undelivered points are removed to keep this limit (%" PRIu64
                           " just now); \"statspool status\" counts them",
                           points);
        } else if (now - last_loss[i] > QUIET_TIME) {
            record_fine(record, LIMITS[i].limit);
        }
    }
}

static void sweep_once(const struct config *config, bool sending, struct record *record)
{
    struct spool spool;
    struct sweep sweep = {&spool, &config->routes, &config->limits, clock_wall(), sending};
    struct error error;

    if (spool_open(&spool, config->spool_dir, SPOOL_CREATE, &error) &&
        sweep_spool(&sweep, &error) && keeper_release(&spool, &config->routes, sweep.now, &error))
        record_fine(record, "spool");
    else
        record_trouble(record, "spool", "%s", error.text);
    spool_close(&spool);
    note_losses(&sweep, record);
    if (sweep.short_of_space)
        record_trouble(record, "disk", "less than min_free is free, so no backlog is kept");
    else
        record_fine(record, "disk");
}

void janitor_sweep_alone(const struct config *config)
{
    struct record *record = xcalloc(1, sizeof *record);

    sweep_once(config, false, record);
    free(record);
}

static void on_timer(uv_timer_t *timer)
{
    const struct janitor *janitor = timer->data;

    sweep_once(janitor->config, true, janitor->record);
    loop_after(timer, SWEEP_INTERVAL, on_timer);
}

bool janitor_work(const struct role *role, struct record *record)
{
    struct janitor janitor = {role->config, record};
    uv_timer_t *timer = loop_timer(&janitor);

    lease_recover(&role->config->node.ceph);
    loop_after(timer, 0, on_timer);
    work_until_stopped();
    loop_close(timer);
    return true;
}
