#include "agent/flush.h"

#include <inttypes.h>

#include "agent/admin/client.h"
#include "agent/janitor.h"
#include "base/io/loop.h"
#include "base/log.h"
#include "send/sender.h"
#include "spool/queue/stats.h"

#define POLL_INTERVAL (50 * MILLISECOND)

/* Without --timeout, how long nothing may move before it gives up. */
#define STALL_TIMEOUT (45 * SECOND)

enum {
    POLL_COST_FACTOR = 10, /* the wait between polls is at least this many times their cost */
    EMPTY_POLLS = 2,       /* a file that is being replaced can hide from one poll */
};

/* A configured queue. */
struct flush_queue {
    const struct queue_stats *before;
    struct sender *sender; /* NULL if the agent sends */
    struct status_slot status;
    uint64_t left; /* points that were queued at the start, and still are */
    bool unreadable;
    uint64_t removed; /* removed_by_limits at the start */
};

struct flush {
    const struct config *config;
    struct spool_stats before;
    struct flush_queue *queues;
    size_t count;
    const struct flush_options *options;
    int64_t deadline; /* monotonic */
    uint64_t left;
    unsigned empty_polls;
    bool interrupted;
    bool done;
    bool ok;
    struct error *error;
};

/* Counts a batch that was queued at the start. A joined or split one keeps its oldest time. */
static void count_if_old(const struct batch *batch, void *context)
{
    struct flush_queue *queue = context;

    if (batch->time <= queue->before->subdirs[SUBDIR_READY].newest)
        queue->left += batch->points;
}

static bool count_left(const struct flush *flush, uint64_t *left)
{
    struct spool spool;
    const bool ok = spool_open(&spool, flush->config->spool_dir, SPOOL_EXISTING, flush->error);

    for (size_t i = 0; ok && i < flush->count; i++) {
        struct flush_queue *queue = &flush->queues[i];
        queue->left = 0;
        /* The reason shows in the queue's state, which the result carries. */
        queue->unreadable = !queue_walk(&spool, queue->before->name, SUBDIR_READY, count_if_old,
                                        queue, IGNORE_ERROR);
        *left += queue->left;
    }
    spool_close(&spool);
    return ok;
}

static void on_poll(uv_timer_t *timer)
{
    struct flush *flush = timer->data;
    const int64_t now = clock_mono();
    uint64_t left = 0;

    flush->ok = count_left(flush, &left);
    if (flush->options->timeout == 0 && left < flush->left)
        flush->deadline = now + STALL_TIMEOUT;
    flush->left = left;
    flush->empty_polls = left == 0 ? flush->empty_polls + 1 : 0;
    if (flush->ok && flush->interrupted && left > 0)
        flush->ok = fail(flush->error, "interrupted with %" PRIu64 " points still queued", left);
    flush->done =
        !flush->ok || flush->empty_polls == EMPTY_POLLS || (left > 0 && now >= flush->deadline);
    flush->options->on_progress(left);
    /* A timer can fire twice before the loop looks at `done`, which another poll could undo. */
    if (flush->done)
        return;
    loop_after(timer, left == 0 ? 0 : MAX(POLL_INTERVAL, (clock_mono() - now) * POLL_COST_FACTOR),
               on_poll);
}

static void start_sender(const struct config *config, struct flush_queue *queue)
{
    const char *name = queue->before->name;

    queue->sender = sender_start(config_find_endpoint(config, queue_endpoint(name)),
                                 queue_stream(name), config->spool_dir, &queue->status);
}

static bool wait_for_queues(struct flush *flush, bool send)
{
    uv_timer_t *timer = loop_timer(flush);

    flush->deadline =
        clock_mono() + (flush->options->timeout != 0 ? flush->options->timeout : STALL_TIMEOUT);
    for (size_t i = 0; send && i < flush->count; i++) {
        start_sender(flush->config, &flush->queues[i]);
        for (size_t earlier = 0; earlier < i; earlier++)
            sender_couple(flush->queues[earlier].sender, flush->queues[i].sender);
    }
    loop_after(timer, 0, on_poll);
    loop_run_until(&flush->done);
    loop_close(timer);
    for (size_t i = 0; send && i < flush->count; i++)
        sender_stop(flush->queues[i].sender);
    return flush->ok;
}

static uint64_t removed_by_limits(const struct ledger *ledger)
{
    return ledger->lost[LOSS_EXPIRED] + ledger->lost[LOSS_EVICTED] + ledger->lost[LOSS_DISK_FULL];
}

/* Returns whether the queue was flushed. One that the spool's limits have emptied was not. */
static bool report_queue(const struct flush *flush, const struct flush_queue *queue,
                         const struct ledger *now)
{
    const struct flush_result result = {
        .queue = queue->before->name,
        .before = &queue->before->ledger,
        .after = now,
        .left = queue->left,
        .unreadable = queue->unreadable,
        .removed_by_limits = removed_by_limits(now) > queue->removed,
    };

    flush->options->on_result(&result);
    return result.left == 0 && !result.unreadable && !result.removed_by_limits;
}

static bool report(const struct flush *flush, bool *flushed)
{
    struct spool_stats after;
    const bool ok =
        stats_read(&after, flush->config->spool_dir, &flush->config->routes, flush->error);

    for (size_t i = 0; ok && i < after.count; i++) {
        const struct queue_stats *queue = &after.queues[i];
        if (!queue->orphan)
            *flushed = report_queue(flush, &flush->queues[i], &queue->ledger) && *flushed;
        else if (queue->subdirs[SUBDIR_READY].points > 0)
            log_warning("%s has points but no endpoint; see \"statspool spool move\"", queue->name);
    }
    stats_free(&after);
    return ok;
}

/* What the janitor's round recovers counts as queued at the start, and its losses are reported. */
static bool list_queues(struct flush *flush, bool sweep)
{
    const struct config *config = flush->config;
    struct spool_stats swept = {0};
    bool ok = stats_read(&flush->before, config->spool_dir, &config->routes, flush->error);

    if (ok && sweep && janitor_sweep_once(config) > 0)
        log_info("the rollups of the current minute stay saved; flush again once it has ended");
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

static bool signal_agent(const struct config *config, struct error *error)
{
    json_t *reply = admin_request(config->admin_socket, "flush", error);
    const bool ok = reply != NULL;

    json_decref(reply);
    return ok;
}

bool flush_queues(const struct config *config, const struct flush_options *options, bool *flushed,
                  struct error *error)
{
    struct flush flush = {.config = config, .options = options, .error = error};
    const bool no_agent = !admin_agent_may_run(config->admin_socket);
    struct stop_signals signals =
        loop_catch_stop(STOP_AT_INT_OR_TERM, loop_set_flag, &flush.interrupted);

    *flushed = true;
    const bool ok = list_queues(&flush, no_agent) && (no_agent || signal_agent(config, error)) &&
                    wait_for_queues(&flush, no_agent) && report(&flush, flushed);
    loop_release_stop(&signals);
    stats_free(&flush.before);
    free(flush.queues);
    return ok;
}
