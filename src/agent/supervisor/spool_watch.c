#include "agent/supervisor/spool_watch.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "pipeline/sink/publisher.h"
#include "spool/queue/queue.h"

/* A sync on a busy disk can take seconds. With the janitor's probe, a stall shows within 9 s. */
#define STALL_TIME (6 * SECOND)

#define RETRY_WAIT (5 * SECOND)

/* Slots are not trusted. No collector holds or loses this many points between two checks. */
#define COUNT_LIMIT UINT64_C(10000000000)

static uint64_t total(const uint64_t points[STREAM_COUNT])
{
    return points[STREAM_POINTS] + points[STREAM_ROLLUPS];
}

static uint64_t take_count(_Atomic uint64_t *counter)
{
    const uint64_t count = atomic_exchange(counter, 0);

    return MIN(count, COUNT_LIMIT);
}

static void collect_losses(struct spool_watch *watch, const struct child *child)
{
    for (enum stream stream = 0; stream < STREAM_COUNT && !child->stays_local; stream++)
        watch->uncounted[stream] += take_count(&child->status->uncounted[stream]);
}

void spool_watch_child_gone(struct spool_watch *watch, const struct child *child)
{
    uint64_t lost[STREAM_COUNT];

    collect_losses(watch, child);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        lost[stream] = take_count(&child->status->in_memory[stream]);
        watch->uncounted[stream] += child->stays_local ? 0 : lost[stream];
    }
    child->status->lost += total(lost);
    child->status->spool_call_since = 0;
    if (total(lost) > 0)
        log_error("%s: %" PRIu64 " points are lost: it ended before they were in the spool",
                  child->name, total(lost));
}

struct loss_count {
    const struct config *config;
    const uint64_t *points; /* for each stream */
};

/* Runs in the job. It reports success if any ledger took the count, as a retry would double it. */
static void count_in_ledgers(const void *context)
{
    const struct loss_count *count = context;
    struct spool spool;
    const bool opened = spool_open(&spool, count->config->spool_dir, SPOOL_CREATE, IGNORE_ERROR);
    bool tried = false;
    bool counted = false;

    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        const struct strlist *queues = &count->config->routes.queues[stream];
        for (size_t i = 0; count->points[stream] > 0 && i < queues->count; i++) {
            tried = true;
            if (!opened)
                continue;
            queue_create(&spool, queues->items[i], IGNORE_ERROR);
            if (ledger_count_loss(&spool, queues->items[i], LOSS_UNSPOOLED, count->points[stream],
                                  "a collector could not write them to the spool", IGNORE_ERROR))
                counted = true;
        }
    }
    if (counted || !tried)
        file_write_fd(STDOUT_FILENO, span_of("done"));
    spool_close(&spool);
}

static void start_counting(struct spool_watch *watch, const struct config *config)
{
    struct error error;

    memcpy(watch->counting, watch->uncounted, sizeof watch->counting);
    if (!disk_job_start(&watch->job, count_in_ledgers,
                        &(struct loss_count){config, watch->counting}, &error))
        log_warning("cannot count lost points: %s", error.text);
}

static void end_counting(struct spool_watch *watch)
{
    if (watch->job.output.length > 0)
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            watch->uncounted[stream] -= watch->counting[stream];
    else
        watch->retry_at = clock_mono() + RETRY_WAIT;
    disk_job_end(&watch->job);
}

static void report_stall(struct spool_watch *watch, const struct config *config, int64_t since,
                         uint64_t in_memory, int64_t now)
{
    const bool is_new = watch->stalled_at == 0;

    watch->status->spool_stalled += now - (is_new ? since : watch->stalled_at);
    watch->stalled_at = now;
    status_alert(watch->status, SPOOL_TOPIC,
                 "stalled: the file system of %s has not answered for %s; %" PRIu64
                 " points wait in memory, and %" PRIu64 " are lost",
                 config->spool_dir, text_approx_duration(now - since).text, in_memory,
                 total(watch->uncounted));
    if (is_new)
        status_backdate(watch->status, SPOOL_TOPIC, now - since);
}

int64_t spool_watch_check(struct spool_watch *watch, const struct child *children,
                          const struct config *config, int64_t now)
{
    int64_t oldest_call = now;
    uint64_t in_memory = 0;

    for (const struct child *child = children; child != NULL; child = child->next) {
        const int64_t since = child->status->spool_call_since;
        collect_losses(watch, child);
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            in_memory += child->status->in_memory[stream];
        if (since != 0 && since >= child->started)
            oldest_call = MIN(oldest_call, since);
    }
    if (watch->job.pid != 0 && disk_job_poll(&watch->job))
        end_counting(watch);
    if (now - oldest_call >= STALL_TIME) {
        report_stall(watch, config, oldest_call, in_memory, now);
        return now + SECOND;
    }
    watch->stalled_at = 0;
    status_clear(watch->status, SPOOL_TOPIC);
    if (watch->job.pid == 0 && total(watch->uncounted) > 0 && now >= watch->retry_at)
        start_counting(watch, config);
    return oldest_call + STALL_TIME;
}

void spool_watch_finish(struct spool_watch *watch, const struct config *config)
{
    if (watch->job.pid != 0 && disk_job_wait(&watch->job, STALL_TIME))
        end_counting(watch);
    if (watch->job.pid == 0 && total(watch->uncounted) > 0 && watch->stalled_at == 0) {
        start_counting(watch, config);
        if (watch->job.pid != 0 && disk_job_wait(&watch->job, STALL_TIME))
            end_counting(watch);
    }
    disk_job_end(&watch->job);
    if (total(watch->uncounted) > 0)
        log_error("%" PRIu64
                  " points are lost, and \"status\" will not count them: the spool is %s",
                  total(watch->uncounted), watch->stalled_at != 0 ? "stalled" : "not writable");
}
