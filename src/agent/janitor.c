#include "agent/janitor.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "agent/recorder.h"
#include "agent/supervisor/child_main.h"
#include "base/io/loop.h"
#include "base/log.h"
#include "base/text.h"
#include "line/group.h"
#include "pipeline/sink/publisher.h"
#include "pipeline/sink/rollup_state.h"
#include "spool/fs_ops.h"

#define SWEEP_INTERVAL SECOND

/* For a spool with nothing to do, and for the collectors' `recover`. */
#define IDLE_INTERVAL (9 * SECOND)

/* Between sweeps, an idle spool is tested this often, to see that the disk answers. */
#define PROBE_INTERVAL (3 * SECOND)

/* Losses come in bursts, so their alert is cleared only after this long without any. */
#define QUIET_TIME (10 * MINUTE)

static const struct {
    enum loss loss;
    const char *limit;
} LIMITS[] = {{LOSS_EXPIRED, "max_age"}, {LOSS_EVICTED, "max_size"}, {LOSS_DISK_FULL, "min_free"}};

struct janitor {
    const struct config *config;
    struct status_slot *status;
    bool agent_runs;
    struct clock_steps clock_steps;
    struct trim_schedule trimming;
    size_t open_minutes; /* saved minutes that the last round left */
    bool idle;           /* that round went well, and found no limit near */
    int64_t sweep_due;   /* while it is idle */
    int64_t recover_due;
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

static void set_alert(struct status_slot *status, const char *topic, bool ok, const char *text)
{
    if (ok)
        status_clear(status, topic);
    else
        status_alert(status, topic, "%s", text);
}

static void sweep_open_spool(struct janitor *janitor, const struct spool *spool)
{
    const struct config *config = janitor->config;
    struct sweep sweep = {spool,
                          &config->routes,
                          &config->limits,
                          &janitor->clock_steps,
                          &janitor->trimming,
                          janitor->agent_runs,
                          janitor->agent_runs ? line_group_by_series : NULL};
    struct error error;

    if (janitor->clock_steps.count == 0)
        clock_steps_load(&janitor->clock_steps, spool);
    bool ok = sweep_spool(&sweep, &error);
    clock_steps_save(&janitor->clock_steps, spool);
    ok =
        rollup_state_queue_ended(spool, &config->routes, &janitor->clock_steps, janitor->agent_runs,
                                 &janitor->open_minutes, FIRST_ERROR(ok, &error)) &&
        ok;
    janitor->idle = janitor->idle && ok && sweep.idle && janitor->open_minutes == 0;
    set_alert(janitor->status, "cleanup", ok, error.text);
    set_alert(janitor->status, "disk", !sweep.short_of_space,
              "less than min_free of its blocks or inodes is free, so no backlog is kept");
    alert_of_losses(&sweep, janitor->status);
    if (sweep.clock_step != 0)
        log_info("the clock was set %s by %s; files still expire by their real age",
                 sweep.clock_step > 0 ? "forward" : "back",
                 text_approx_duration(llabs(sweep.clock_step)).text);
}

/* The probe makes a frozen or read-only spool show even while nothing is published. */
static void run_round(struct janitor *janitor)
{
    struct spool spool;
    struct error error;
    const bool opened = spool_open(&spool, janitor->config->spool_dir, SPOOL_CREATE, &error);
    const bool writable = opened && fs_probe(&spool, &error);

    set_alert(janitor->status, SPOOL_TOPIC, writable, error.text);
    janitor->idle = janitor->idle && writable;
    if (opened && (!janitor->idle || clock_mono() >= janitor->sweep_due)) {
        janitor->idle = writable;
        janitor->sweep_due = clock_mono() + IDLE_INTERVAL;
        sweep_open_spool(janitor, &spool);
    }
    spool_close(&spool);
}

size_t janitor_sweep_once(const struct config *config)
{
    struct janitor janitor = {config, xcalloc(1, sizeof *janitor.status)};

    recorder_run_once(config);
    run_round(&janitor);
    free(janitor.status);
    return janitor.open_minutes;
}

static void recover_collectors(const struct janitor *janitor)
{
    const struct node *node = &janitor->config->node;

    /* The janitor adopts the detached helpers that `recover` starts, and has no other children. */
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    for (size_t i = 0; i < node->section_count; i++)
        if (node->sections[i].type->recover != NULL)
            node->sections[i].type->recover(node->sections[i].values, janitor->status);
}

static void on_timer(uv_timer_t *timer)
{
    struct janitor *janitor = timer->data;

    if (clock_mono() >= janitor->recover_due) {
        recover_collectors(janitor);
        janitor->recover_due = clock_mono() + IDLE_INTERVAL;
    }
    run_round(janitor);
    loop_after(timer, janitor->idle ? PROBE_INTERVAL : SWEEP_INTERVAL, on_timer);
}

bool janitor_main(const struct child_spec *spec, struct status_slot *status)
{
    struct janitor janitor = {spec->config, status, .agent_runs = true};
    uv_timer_t *timer = loop_timer(&janitor);

    fs_track_calls(&status->spool_call_since);
    loop_after(timer, 0, on_timer);
    child_run_until_stopped();
    loop_close(timer);
    return true;
}
