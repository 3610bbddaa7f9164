#include "pipeline/sink/publisher.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/loop.h"
#include "line/parse.h"
#include "spool/publish.h"

/* Text is compressed in members of this size: larger ones save nothing, and cost memory. */
#define MEMBER_SIZE (64 * KIB)
#define RETRY_WAIT SECOND
#define TOPIC "spool"

/* A sealed batch that waits for the worker. */
struct parcel {
    struct parcel *next;
    enum lane lane;
    struct batch batch;
    struct buf stored;
};

/* Lines that are not sealed yet. */
struct tray {
    struct buf text; /* not compressed yet */
    size_t points;
    struct draft draft;
};

struct waiter {
    struct waiter *next;
    uint64_t needs; /* parcels that must be done; UINT64_MAX while its lines are in a tray */
    commit_callback *callback;
    void *owner;
};

/* The worker's alone from the moment it is handed over until `job_done` fires. */
struct job {
    struct parcel *parcel;          /* may be NULL */
    uint64_t unspooled[LANE_COUNT]; /* losses that the ledgers lack; zeroed once they have them */
    bool ok;
    struct error error;
};

struct publisher {
    struct sink sink;
    struct publisher_options options;
    struct tray trays[LANE_COUNT];
    struct parcel *backlog; /* oldest first */
    size_t backlog_size;
    uint64_t sealed; /* parcels so far */
    uint64_t done;
    struct waiter *waiters;
    uint64_t unspooled[LANE_COUNT];
    bool overflowed; /* since the last commit */
    bool flush_wanted;
    bool failing;
    bool idle; /* nothing more can be done without waiting for a timer */
    uv_timer_t *timer;

    struct job job;
    bool busy;
    bool quitting;
    uv_thread_t worker;
    uv_sem_t job_ready;
    uv_async_t *job_done;
};

/* The worker thread */

static bool count_unspooled(const struct spool *spool, const struct strlist *queues,
                            uint64_t *points, struct error *error)
{
    for (size_t i = 0; *points > 0 && i < queues->count; i++)
        if (!queue_create(spool, queues->items[i], error) ||
            !ledger_count_loss(spool, queues->items[i], LOSS_UNSPOOLED, *points,
                               "a collector could not write to the spool", error))
            return false;
    *points = 0;
    return true;
}

static void do_job(const struct publisher_options *options, struct job *job)
{
    const struct parcel *parcel = job->parcel;
    struct spool spool;
    struct error retried_later;
    const bool opened = spool_open(&spool, options->spool_path, SPOOL_CREATE, &job->error);

    for (size_t lane = 0; opened && lane < LANE_COUNT; lane++)
        count_unspooled(&spool, &options->routes->queues[lane], &job->unspooled[lane],
                        &retried_later);
    job->ok = opened && (parcel == NULL ||
                         publish_batch(&spool, options->routes, parcel->lane, &parcel->batch,
                                       buf_span(&parcel->stored), &job->error));
    spool_close(&spool);
}

static void work(void *context)
{
    struct publisher *publisher = context;

    for (;;) {
        uv_sem_wait(&publisher->job_ready);
        if (publisher->quitting)
            return;
        do_job(&publisher->options, &publisher->job);
        loop_must(uv_async_send(publisher->job_done));
    }
}

/* The loop's side */

static void free_parcel(struct parcel *parcel)
{
    buf_free(&parcel->stored);
    free(parcel);
}

static void lose(struct publisher *publisher, enum lane lane, uint64_t points)
{
    publisher->unspooled[lane] += points;
    publisher->options.record->lost += points;
}

static void compress(struct tray *tray)
{
    draft_add(&tray->draft, buf_span(&tray->text), tray->points);
    tray->text.length = 0;
    tray->points = 0;
}

static void seal(struct publisher *publisher, enum lane lane)
{
    struct draft *draft = &publisher->trays[lane].draft;
    struct parcel **end = &publisher->backlog;

    compress(&publisher->trays[lane]);
    if (draft->points == 0)
        return;
    if (publisher->backlog_size + draft->packed.length > PUBLISHER_BACKLOG_LIMIT) {
        lose(publisher, lane, draft->points);
        publisher->overflowed = true;
        record_trouble(publisher->options.record, "backlog",
                       "points are being lost, since the spool does not take them");
        draft_free(draft);
        return;
    }
    while (*end != NULL)
        end = &(*end)->next;
    *end = xcalloc(1, sizeof **end);
    **end = (struct parcel){NULL, lane, draft_seal(draft, clock_wall()), draft->packed};
    *draft = (struct draft){0};
    publisher->backlog_size += (*end)->stored.length;
    publisher->sealed++;
}

/* Answers the waiters whose parcels are done or, if not `safe`, all of them. */
static void answer_waiters(struct publisher *publisher, bool safe)
{
    struct waiter *answered = NULL;

    for (struct waiter **link = &publisher->waiters; *link != NULL;) {
        struct waiter *waiter = *link;
        if (safe && waiter->needs > publisher->done) {
            link = &waiter->next;
            continue;
        }
        *link = waiter->next;
        waiter->next = answered;
        answered = waiter;
    }
    while (answered != NULL) {
        const struct waiter waiter = *answered;
        free(answered);
        answered = waiter.next;
        waiter.callback(safe, waiter.owner);
    }
}

static void seal_trays(struct publisher *publisher)
{
    publisher->flush_wanted = false;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        seal(publisher, lane);
    for (struct waiter *waiter = publisher->waiters; waiter != NULL; waiter = waiter->next)
        waiter->needs = MIN(waiter->needs, publisher->sealed);
}

static void hand_over(struct publisher *publisher)
{
    publisher->job.parcel = publisher->backlog;
    memcpy(publisher->job.unspooled, publisher->unspooled, sizeof publisher->unspooled);
    memset(publisher->unspooled, 0, sizeof publisher->unspooled);
    publisher->busy = true;
    publisher->idle = false;
    uv_sem_post(&publisher->job_ready);
}

/* Trays are sealed only when the worker is free, so that all who wait meanwhile share one sync. */
static void advance(struct publisher *publisher)
{
    if (publisher->busy)
        return;
    if (publisher->backlog == NULL && publisher->flush_wanted)
        seal_trays(publisher);
    if (publisher->backlog != NULL)
        hand_over(publisher);
    else
        publisher->idle = true;
}

static void on_timer(uv_timer_t *timer)
{
    publisher_flush(timer->data);
}

static void on_job_done(uv_async_t *async)
{
    struct publisher *publisher = async->data;
    struct record *record = publisher->options.record;
    struct parcel *parcel = publisher->job.parcel;

    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        publisher->unspooled[lane] += publisher->job.unspooled[lane];
    publisher->busy = false;
    publisher->failing = !publisher->job.ok;
    if (publisher->failing) {
        record_trouble(record, TOPIC, "%s", publisher->job.error.text);
        publisher->idle = true;
        loop_after(publisher->timer, RETRY_WAIT, on_timer);
        answer_waiters(publisher, false);
        return;
    }
    record_fine(record, TOPIC);
    if (parcel != NULL) {
        publisher->backlog = parcel->next;
        publisher->backlog_size -= parcel->stored.length;
        publisher->done++;
        free_parcel(parcel);
    }
    if (publisher->backlog == NULL)
        record_fine(record, "backlog");
    advance(publisher);
    answer_waiters(publisher, !publisher->overflowed);
}

void publisher_flush(struct publisher *publisher)
{
    publisher->flush_wanted = true;
    advance(publisher);
}

static enum lane lane_of(enum lines_kind kind)
{
    return kind == LINES_ROLLUP ? LANE_ROLLUPS : LANE_POINTS;
}

static void add_to_tray(struct publisher *publisher, enum lane lane, struct span text,
                        size_t points)
{
    struct tray *tray = &publisher->trays[lane];

    buf_add_span(&tray->text, text);
    tray->points += points;
    if (tray->text.length >= MEMBER_SIZE)
        compress(tray);
    if (tray->draft.text_size >= BATCH_TEXT_TARGET) {
        seal(publisher, lane);
        if (!publisher->failing)
            advance(publisher);
    }
}

static void take(struct sink *sink, enum lines_kind kind, struct span text, size_t points)
{
    struct publisher *publisher = CONTAINER_OF(sink, struct publisher, sink);
    const enum lane lane = lane_of(kind);

    if (publisher->options.routes->queues[lane].count == 0)
        return;
    for (struct span line; text.length > BATCH_TEXT_TARGET && line_next(&text, &line); points--)
        add_to_tray(publisher, lane, line, 1);
    add_to_tray(publisher, lane, text, points);
    if (!uv_is_active((uv_handle_t *)publisher->timer))
        loop_after(publisher->timer, publisher->options.flush_interval, on_timer);
}

static bool holds_lines(const struct publisher *publisher)
{
    bool holds = publisher->backlog != NULL;

    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        holds = holds || publisher->trays[lane].points + publisher->trays[lane].draft.points > 0;
    return holds;
}

static void commit(struct sink *sink, commit_callback *callback, void *owner)
{
    struct publisher *publisher = CONTAINER_OF(sink, struct publisher, sink);

    if (publisher->overflowed) {
        publisher->overflowed = false;
        answer_waiters(publisher, false);
        callback(false, owner);
    } else if (!holds_lines(publisher)) {
        callback(true, owner);
    } else {
        struct waiter *waiter = xcalloc(1, sizeof *waiter);
        *waiter = (struct waiter){publisher->waiters, UINT64_MAX, callback, owner};
        publisher->waiters = waiter;
        publisher_flush(publisher);
    }
}

static const char *refusal(struct sink *sink, enum lines_kind kind)
{
    const struct publisher *publisher = CONTAINER_OF(sink, struct publisher, sink);

    if (publisher->options.routes->queues[lane_of(kind)].count == 0)
        return SINK_NO_ROUTE;
    if (publisher->failing)
        return "the spool cannot be written";
    return publisher->backlog_size > PUBLISHER_BACKLOG_LIMIT / 2 ? "the spool's disk is behind"
                                                                 : NULL;
}

struct publisher *publisher_new(const struct publisher_options *options)
{
    struct publisher *publisher = xcalloc(1, sizeof *publisher);

    publisher->sink = (struct sink){take, commit, refusal};
    publisher->options = *options;
    publisher->timer = loop_timer(publisher);
    publisher->job_done = xcalloc(1, sizeof *publisher->job_done);
    loop_must(uv_async_init(loop_get(), publisher->job_done, on_job_done));
    publisher->job_done->data = publisher;
    loop_must(uv_sem_init(&publisher->job_ready, 0));
    loop_must(uv_thread_create(&publisher->worker, work, publisher));
    return publisher;
}

struct sink *publisher_sink(struct publisher *publisher)
{
    return &publisher->sink;
}

/* What is left at the end is lost. The ledgers may still take the count. */
static void give_up(struct publisher *publisher)
{
    uint64_t points = 0;

    seal_trays(publisher);
    while (publisher->backlog != NULL) {
        struct parcel *parcel = publisher->backlog;
        publisher->backlog = parcel->next;
        lose(publisher, parcel->lane, parcel->batch.points);
        free_parcel(parcel);
    }
    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        points += publisher->unspooled[lane];
    if (points == 0)
        return;
    log_error("%" PRIu64 " points are lost, since the spool did not take them", points);
    publisher->job.parcel = NULL;
    memcpy(publisher->job.unspooled, publisher->unspooled, sizeof publisher->unspooled);
    do_job(&publisher->options, &publisher->job);
}

void publisher_finish(struct publisher *publisher)
{
    publisher_flush(publisher);
    loop_run_until(&publisher->idle);
    loop_close(publisher->timer);
    publisher->quitting = true;
    uv_sem_post(&publisher->job_ready);
    loop_must(uv_thread_join(&publisher->worker));
    give_up(publisher);
    answer_waiters(publisher, false);
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        buf_free(&publisher->trays[lane].text);
        draft_free(&publisher->trays[lane].draft);
    }
    uv_sem_destroy(&publisher->job_ready);
    loop_close(publisher->job_done);
    free(publisher);
}
