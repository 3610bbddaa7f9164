#include "send/sender.h"

#include "base/map.h"
#include "send/queue_scan.h"
#include "send/retry_queue.h"

/* Text in a request. The most fits two full files, and InfluxDB 3's default limit of 10 MB. */
#define FIRST_BUDGET MIB
#define MAX_BUDGET (9 * MIB)

#define LARGE_FILE (256 * KIB)

/* A reply that takes this long, or a quarter of the timeout, halves the next request. */
#define SLOW_REPLY (2 * SECOND)

enum {
    BUDGET_GROWTH = 4,
    SLOW_PART_OF_TIMEOUT = 4,
    FILES_IN_REQUEST = 1000, /* the kernel keeps claims in a list, so very many are slow */
    PERSISTENT = 4, /* failures in a row, after which other data, or less of it, gets a turn */
    MAX_HISTORIES = 10000, /* forgetting them only costs each file another failure */
    FREE_REFUSALS = 2,     /* in a row, before refusals seem to describe the endpoint */
};

/* Of a file that has been in a failed request: the channel's `accepted` at two moments. */
struct history {
    uint64_t first_failure;
    uint64_t first_refusal;
};

struct sender {
    struct channel channel;
    struct listing listing;
    struct clinic *clinic;
    uv_timer_t *timer;
    struct backoff backoff;
    unsigned failures;        /* in a row */
    struct map histories;     /* by batch_key, until the queue is empty or they are too many */
    size_t budget[END_COUNT]; /* text for the next request from each end; it has at least a file */
    enum end end;

    /* The request under way, if there is a `call`. */
    struct visit visit;
    struct batch_list files;
    struct batch_builder request;
    struct http_call *call;
};

static void on_timer(uv_timer_t *timer);

static int64_t next_due(const struct sender *sender)
{
    const bool has_work = listing_peek(&sender->listing, sender->end) != NULL;

    return MAX(MAX(sender->backoff.until, sender->channel.resume_at),
               has_work ? 0 : listing_due(&sender->listing));
}

static void schedule(void *owner)
{
    struct sender *sender = owner;

    if (sender->call == NULL)
        loop_after(sender->timer, next_due(sender) - clock_mono(), on_timer);
}

static void end_request(struct sender *sender)
{
    sender->call = NULL;
    batch_list_free(&sender->files);
    batch_builder_free(&sender->request);
    channel_leave(&sender->visit);
}

static void return_files(struct sender *sender)
{
    for (size_t i = sender->files.count; i-- > 0;)
        listing_return(&sender->listing, sender->end, &sender->files.items[i]);
}

/*
 * Freeing a large file's blocks can take longer than sending it. That happens at its last close, so
 * it is held open across the removal, and closed beside the next request.
 */
static bool remove_file(const struct sender *sender, const struct batch *batch, struct error *error)
{
    const struct spool *spool = &sender->visit.spool;
    const struct spool_path location = queue_batch_path(sender->channel.queue, SUBDIR_READY, batch);
    const bool is_draining = listing_peek(&sender->listing, sender->end) != NULL;
    const int held = is_draining && batch->size >= LARGE_FILE
                         ? disk_open(spool, location.text, O_RDONLY, error)
                         : -1;
    const bool ok = queue_remove(spool, sender->channel.queue, SUBDIR_READY, batch, error);

    if (held >= 0)
        loop_close_file(held);
    return ok;
}

static void settle(struct sender *sender)
{
    struct channel *channel = &sender->channel;
    struct error error;
    bool ok = true;

    channel_save(channel);
    for (size_t i = 0; ok && i < sender->files.count; i++)
        ok = remove_file(sender, &sender->files.items[i], &error);
    if (ok)
        sender->backoff = (struct backoff){0};
    else
        channel_fail(channel, &sender->backoff, QUEUE_DISK_ERROR, error.text);
}

static void adjust_budget(struct sender *sender, int64_t elapsed)
{
    const int64_t timeout = sender->channel.endpoint->target.timeout;
    const size_t sent = sender->request.text_size;
    size_t *budget = &sender->budget[sender->end];

    if (elapsed > MIN(SLOW_REPLY, timeout / SLOW_PART_OF_TIMEOUT))
        *budget = sent / 2;
    else
        *budget = MIN(MAX(*budget, sent * BUDGET_GROWTH), MAX_BUDGET);
}

static void on_delivered(struct sender *sender, const struct http_reply *reply, bool was_stalled)
{
    settle(sender);
    adjust_budget(sender, reply->elapsed);
    sender->failures = 0;
    sender->end = sender->end == END_NEWEST ? END_OLDEST : END_NEWEST;
    if (was_stalled)
        clinic_hurry(sender->clinic);
}

static struct history *history_of(struct sender *sender, const struct batch *batch)
{
    struct history *history = map_get(&sender->histories, batch_key(batch));

    if (history == NULL) {
        history = xcalloc(1, sizeof *history);
        *history = (struct history){sender->channel.accepted, NEVER_REFUSED};
        map_put(&sender->histories, batch_key(batch), history);
    }
    return history;
}

/* Whether a request's one file, rather than the endpoint, is likely to be at fault. */
static bool is_suspect(const struct sender *sender, struct verdict verdict)
{
    const struct history *history = map_get(&sender->histories, batch_key(&sender->files.items[0]));

    if (sender->files.count > 1 || verdict.action == ACTION_WAIT)
        return false;
    if (verdict_refuses(verdict) || history == NULL)
        return verdict_refuses(verdict);
    return sender->channel.accepted > history->first_failure ||
           (verdict.action == ACTION_RETRY && sender->failures >= PERSISTENT);
}

static void note_failure(struct sender *sender, struct verdict verdict)
{
    if (sender->histories.count > MAX_HISTORIES)
        map_free(&sender->histories, free);
    for (size_t i = 0; verdict.action != ACTION_WAIT && i < sender->files.count; i++) {
        struct history *history = history_of(sender, &sender->files.items[i]);
        if (verdict_refuses(verdict))
            history->first_refusal = MIN(history->first_refusal, sender->channel.accepted);
    }
}

static void admit(struct sender *sender, const struct batch *batch)
{
    struct history *history = map_remove(&sender->histories, batch_key(batch));

    clinic_admit(sender->clinic, batch, history != NULL ? history->first_refusal : NEVER_REFUSED);
    free(history);
}

static void on_failed(struct sender *sender, const struct http_reply *reply, struct verdict verdict)
{
    const bool suspect = is_suspect(sender, verdict);

    note_failure(sender, verdict);
    if (!verdict_refuses(verdict) || sender->failures >= FREE_REFUSALS)
        channel_fail(&sender->channel, &sender->backoff, verdict.state, reply->summary);
    if (suspect)
        admit(sender, &sender->files.items[0]);
    else
        return_files(sender);
    sender->failures += verdict.action == ACTION_SHRINK && !suspect ? 0 : 1;
    sender->budget[sender->end] = 0;
    /*
     * When the endpoint returns, dashboards want the present first. But it may take only the past.
     */
    const bool past_is_due =
        verdict.action != ACTION_WAIT && sender->failures % PERSISTENT == 0 && sender->failures > 0;
    sender->end = past_is_due ? END_OLDEST : END_NEWEST;
}

static void on_reply(const struct http_reply *reply, void *owner)
{
    struct sender *sender = owner;
    const struct batch_list *files = &sender->files;
    const bool was_stalled = ledger_stalled(&sender->channel.ledger);
    const int64_t oldest = MIN(files->items[0].time, files->items[files->count - 1].time);
    const struct verdict verdict = channel_judge(&sender->channel, reply, &sender->request, oldest);

    if (verdict.action == ACTION_DONE)
        on_delivered(sender, reply, was_stalled);
    else
        on_failed(sender, reply, verdict);
    end_request(sender);
    loop_soon(sender->timer, on_timer);
}

static enum fetch_result add_selection(struct sender *sender, const struct batch *batch,
                                       struct error *error)
{
    struct buf text = {0};
    size_t points = 0;
    const enum fetch_result result =
        channel_fetch_text(&sender->channel, &sender->visit, batch, &text, &points, error);

    batch_builder_add(&sender->request, buf_span(&text), points);
    buf_free(&text);
    return result;
}

static enum fetch_result add_file(struct sender *sender, const struct batch *batch,
                                  struct error *error)
{
    struct batch_builder *request = &sender->request;

    if (sender->channel.endpoint->measurements.count > 0)
        return add_selection(sender, batch, error);
    const enum fetch_result result =
        channel_fetch(&sender->channel, &sender->visit, batch, &request->compressed, error);
    if (result == FETCH_OK) {
        request->text_size += batch->text_size;
        request->points += batch->points;
    }
    return result;
}

/* A file that cannot be read goes to the clinic too, which reports it and tries it again. */
static void fill_request(struct sender *sender)
{
    const size_t ceiling = channel_ceiling(&sender->channel);
    const size_t budget = MIN(sender->budget[sender->end], ceiling);
    size_t text_size = 0;
    struct error error;

    for (size_t i = 0; i < FILES_IN_REQUEST; i++) {
        const struct batch *batch = listing_peek(&sender->listing, sender->end);
        if (batch == NULL || (text_size > 0 && text_size + batch->text_size > budget))
            break;
        listing_take(&sender->listing, sender->end);
        if (clinic_has(sender->clinic, batch))
            continue;
        const enum fetch_result result =
            batch->text_size > ceiling ? FETCH_FAILED : add_file(sender, batch, &error);
        if (result == FETCH_FAILED)
            admit(sender, batch);
        if (result == FETCH_OK) {
            batch_list_add(&sender->files, batch);
            text_size += batch->text_size;
        }
    }
}

static bool start_request(struct sender *sender, struct error *error)
{
    if (listing_peek(&sender->listing, sender->end) == NULL) {
        map_free(&sender->histories, free);
        return true;
    }
    const bool ok = channel_visit(&sender->channel, &sender->visit, error);
    if (ok)
        fill_request(sender);
    if (sender->request.points > 0) {
        sender->call = channel_post(&sender->channel, &sender->request, on_reply, sender);
        return true;
    }
    if (sender->files.count > 0)
        settle(sender); /* the filter has left nothing of them */
    end_request(sender);
    return ok;
}

static void on_timer(uv_timer_t *timer)
{
    struct sender *sender = timer->data;
    struct error error;

    if (clock_mono() >= next_due(sender) &&
        !(listing_refresh(&sender->listing, &error) && start_request(sender, &error)))
        channel_fail(&sender->channel, &sender->backoff, QUEUE_DISK_ERROR, error.text);
    schedule(sender);
}

struct sender *sender_start(const struct endpoint *endpoint, enum stream stream,
                            const char *spool_dir, struct status_slot *status)
{
    struct sender *sender = xcalloc(1, sizeof *sender);

    channel_init(&sender->channel, endpoint, stream, spool_dir, status);
    sender->listing = (struct listing){spool_dir, sender->channel.queue, schedule, sender};
    listing_open(&sender->listing);
    sender->clinic = clinic_new(&sender->channel);
    sender->timer = loop_timer(sender);
    sender->budget[END_NEWEST] = FIRST_BUDGET;
    sender->budget[END_OLDEST] = FIRST_BUDGET;
    schedule(sender);
    return sender;
}

void sender_hurry(struct sender *sender)
{
    sender->backoff = (struct backoff){0};
    sender->listing.stale = true;
    clinic_hurry(sender->clinic);
    schedule(sender);
}

bool sender_resting(const struct sender *sender)
{
    const bool has_work =
        sender->listing.stale || listing_peek(&sender->listing, sender->end) != NULL;

    return sender->backoff.failures > 0 || sender->channel.resume_at > clock_mono() ||
           (sender->call == NULL && !has_work);
}

void sender_stop(struct sender *sender)
{
    if (sender->call != NULL) {
        http_cancel(sender->call);
        end_request(sender);
    }
    clinic_free(sender->clinic);
    map_free(&sender->histories, free);
    loop_close(sender->timer);
    listing_close(&sender->listing);
    channel_save(&sender->channel);
    channel_free(&sender->channel);
    free(sender);
}
