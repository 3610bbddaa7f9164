/* statspool flush: waits for the queues to empty, sending them itself if no agent does. */
#include <inttypes.h>
#include <stdio.h>

#include "agent/admin/protocol.h"
#include "agent/janitor.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "config/setting_types.h"
#include "pipeline/sink/rollup_state.h"
#include "send/sender.h"
#include "spool/stats.h"

#define LOOK_INTERVAL (50 * MILLISECOND)

/* Without --timeout, how long nothing may move before it gives up. */
#define PATIENCE (45 * SECOND)

enum {
    LOOK_COST_FACTOR = 10, /* counting a long queue may take one part in this of the time */
    EMPTY_LOOKS = 2,       /* a file that is being replaced can hide from one look */
};

/* A configured queue. */
struct flushed {
    const struct queue_stats *before;
    struct sender *sender; /* NULL if the agent sends */
    struct status_slot status;
    uint64_t left;    /* points that were queued at the start, and still are */
    uint64_t removed; /* removed_by_limits at the start */
};

struct flush {
    const struct config *config;
    struct spool_stats before;
    struct rollup_copies open_minutes;
    struct flushed *queues;
    size_t count;
    int64_t timeout;  /* 0 to be patient */
    int64_t deadline; /* monotonic */
    uint64_t left;
    unsigned empty_looks;
    bool interrupted;
    bool done;
    bool ok;
    struct error *error;
};

/* Joined and rewritten files keep their oldest time, so the time tells what was there. */
static void count_if_old(const struct batch *batch, void *context)
{
    struct flushed *queue = context;

    if (batch->time <= queue->before->subdirs[SUBDIR_READY].newest)
        queue->left += batch->points;
}

static bool count_left(const struct flush *flush, uint64_t *left)
{
    struct spool spool;
    bool ok = spool_open(&spool, flush->config->spool_dir, SPOOL_EXISTING, flush->error);

    for (size_t i = 0; ok && i < flush->count; i++) {
        struct flushed *queue = &flush->queues[i];
        queue->left = 0;
        ok = queue_walk(&spool, queue->before->name, SUBDIR_READY, count_if_old, queue,
                        flush->error);
        *left += queue->left;
    }
    spool_close(&spool);
    return ok;
}

static void on_look(uv_timer_t *timer)
{
    struct flush *flush = timer->data;
    const int64_t now = clock_mono();
    uint64_t left = 0;

    flush->ok = count_left(flush, &left);
    if (flush->timeout == 0 && left < flush->left)
        flush->deadline = now + PATIENCE;
    flush->left = left;
    flush->empty_looks = left == 0 ? flush->empty_looks + 1 : 0;
    if (flush->ok && flush->interrupted && left > 0)
        flush->ok = fail(flush->error, "interrupted with %" PRIu64 " points still queued", left);
    flush->done =
        !flush->ok || flush->empty_looks == EMPTY_LOOKS || (left > 0 && now >= flush->deadline);
    output_progress("%" PRIu64 " points left", left);
    loop_after(timer, left == 0 ? 0 : MAX(LOOK_INTERVAL, (clock_mono() - now) * LOOK_COST_FACTOR),
               on_look);
}

static void start_sender(const struct config *config, struct flushed *queue)
{
    const char *name = queue->before->name;

    queue->sender = sender_start(config_find_endpoint(config, queue_endpoint(name)),
                                 queue_stream(name), config->spool_dir, &queue->status);
}

static bool wait_for_queues(struct flush *flush, bool send)
{
    uv_timer_t *timer = loop_timer(flush);

    flush->deadline = clock_mono() + (flush->timeout != 0 ? flush->timeout : PATIENCE);
    for (size_t i = 0; send && i < flush->count; i++)
        start_sender(flush->config, &flush->queues[i]);
    loop_after(timer, 0, on_look);
    loop_run_until(&flush->done);
    loop_close(timer);
    for (size_t i = 0; send && i < flush->count; i++)
        sender_stop(flush->queues[i].sender);
    output_progress("%s", "");
    return flush->ok;
}

static uint64_t removed_by_limits(const struct ledger *ledger)
{
    return ledger->lost[LOSS_EXPIRED] + ledger->lost[LOSS_EVICTED] + ledger->lost[LOSS_DISK_FULL];
}

/* Returns whether the queue was settled. One that the spool's limits have emptied was not. */
static bool report_queue(const struct flushed *queue, const struct ledger *now)
{
    const struct ledger *then = &queue->before->ledger;
    const char *name = queue->before->name;
    struct buf line = {0};

    buf_format(&line, "%s: %" PRIu64 " points delivered", name,
               now->sent - MIN(then->sent, now->sent));
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        if (now->lost[loss] > then->lost[loss])
            buf_format(&line, ", %" PRIu64 " %s%s", now->lost[loss] - then->lost[loss],
                       LOSS_NAMES[loss],
                       loss == LOSS_REFUSED || loss == LOSS_DAMAGED ? " and set aside" : "");
    if (ledger_lost(now) > ledger_lost(then))
        buf_format(&line, " (%s)", now->last_loss);
    buf_add_char(&line, '\n');
    output_lines(buf_span(&line));
    buf_free(&line);
    if (queue->left > 0)
        log_error("%s: %" PRIu64 " points are still queued: %s", name, queue->left,
                  now->state != QUEUE_OK ? now->error : "the time is up");
    const bool removed = removed_by_limits(now) > queue->removed;
    if (removed)
        log_error("%s: the spool's limits removed points before they were delivered", name);
    return queue->left == 0 && !removed;
}

static bool report(const struct flush *flush, bool *settled)
{
    struct spool_stats after;
    const bool ok =
        stats_read(&after, flush->config->spool_dir, &flush->config->routes, flush->error);

    for (size_t i = 0; ok && i < after.count; i++) {
        const struct queue_stats *queue = &after.queues[i];
        if (!queue->orphan)
            *settled = report_queue(&flush->queues[i], &queue->ledger) && *settled;
        else if (queue->subdirs[SUBDIR_READY].points > 0)
            log_warning("%s has points but no endpoint; see \"statspool spool move\"", queue->name);
    }
    stats_free(&after);
    return ok;
}

/*
 * Leftovers that the janitor's round finishes are part of what was queued, and so are its losses.
 */
static bool take_stock(struct flush *flush, bool sweep)
{
    const struct config *config = flush->config;
    struct spool_stats swept = {0};
    bool ok = stats_read(&flush->before, config->spool_dir, &config->routes, flush->error);

    if (ok && sweep) {
        janitor_sweep_once(config);
        flush->open_minutes = rollup_state_queue_copies(config->spool_dir, &config->routes);
    }
    ok = ok && stats_read(&swept, config->spool_dir, &config->routes, flush->error);
    flush->queues = xcalloc(swept.count, sizeof *flush->queues);
    for (size_t i = 0; ok && i < swept.count && !swept.queues[i].orphan; i++) {
        flush->before.queues[i].subdirs[SUBDIR_READY] = swept.queues[i].subdirs[SUBDIR_READY];
        flush->queues[flush->count].removed = removed_by_limits(&swept.queues[i].ledger);
        flush->queues[flush->count++].before = &flush->before.queues[i];
    }
    stats_free(&swept);
    return ok;
}

static enum exit_status run_flush(struct invocation *invocation, struct error *error)
{
    static const struct setting TIMEOUT = {"timeout", &DURATION_TYPE, .min = MILLISECOND,
                                           .max = 365 * DAY};
    const struct config *config = invocation->config;
    struct flush flush = {.config = config, .error = error};
    bool settled = true;

    if (!flag_parse(invocation, &TIMEOUT, &flush.timeout, error))
        return EXIT_USAGE;
    json_t *agent = admin_request(config->admin_socket, "status", error);
    const bool alone = agent == NULL;
    /* Dying would leave the open minutes in the queues, where they could overwrite whole ones. */
    struct stop_signals signals =
        loop_catch_stop(STOP_AT_INT_OR_TERM, loop_set_flag, &flush.interrupted);
    bool ok = (!alone || error->code == ESRCH) && take_stock(&flush, alone);
    json_t *hurried = ok && !alone ? admin_request(config->admin_socket, "flush", error) : NULL;

    ok = ok && (alone || hurried != NULL) && wait_for_queues(&flush, alone) &&
         report(&flush, &settled);
    if (ok)
        error->text[0] = '\0';
    rollup_state_remove_copies(&flush.open_minutes);
    loop_release_stop(&signals);
    json_decref(hurried);
    json_decref(agent);
    stats_free(&flush.before);
    free(flush.queues);
    return exit_status_of(ok && settled);
}

const struct command FLUSH_COMMAND = {
    .name = "flush",
    .summary = "Send what is queued now, or have the running agent do so, and wait for it",
    .flags = {{"timeout", "DURATION", "when to give up (after 45s without progress)"}},
    .run = run_flush,
};
