#include "send/delivery.h"

#include "base/gzip.h"
#include "spool/quarantine.h"

#define LOWEST_CEILING KIB
#define CEILING_LIFE (10 * MINUTE)

/* Nobody mends a password faster than this. */
#define MISCONFIGURED_WAIT SECOND

/* Data this young is beyond no sensible retention. */
#define FRESH_AGE (10 * MINUTE)

/* How long no point must be dropped before that counts as a recovery. */
#define QUIET_TIME (10 * MINUTE)

/* An endpoint that fails again this soon after a recovery must then work this long for the next. */
#define RELAPSE_TIME MINUTE

/* An outage that began before a restart keeps its start. */
static void recall_state(struct channel *channel)
{
    struct spool spool;
    struct ledger stored;
    struct error reported_at_first_use;

    if (spool_open(&spool, channel->spool_dir, SPOOL_EXISTING, &reported_at_first_use) &&
        ledger_read(&spool, channel->queue, &stored, &reported_at_first_use))
        ledger_set_state(&channel->ledger, stored.state, stored.error);
    spool_close(&spool);
}

void channel_init(struct channel *channel, const struct endpoint *endpoint, enum stream stream,
                  const char *spool_dir, struct status_slot *status)
{
    *channel = (struct channel){
        .endpoint = endpoint,
        .spool_dir = spool_dir,
        .status = status,
        .client = http_client_new(),
        .queue = queue_name(endpoint->name, stream),
        .url = endpoint_url(endpoint, stream),
    };
    channel->delivery_topic = xformat("delivery to %s", channel->queue);
    channel->loss_topic = xformat("losses at %s", channel->queue);
    recall_state(channel);
}

void channel_free(struct channel *channel)
{
    http_client_free(channel->client);
    free(channel->queue);
    free(channel->url);
    free(channel->delivery_topic);
    free(channel->loss_topic);
}

bool channel_visit(const struct channel *channel, struct visit *visit, struct error *error)
{
    visit->locks.fd = -1;
    return spool_open(&visit->spool, channel->spool_dir, SPOOL_EXISTING, error) &&
           filelocks_open(&visit->locks, &visit->spool, error);
}

void channel_leave(struct visit *visit)
{
    filelocks_close(&visit->locks);
    spool_close(&visit->spool);
}

void channel_note_aside(struct channel *channel, const char *why)
{
    channel->ledger.lost_at = clock_wall();
    status_alert(channel->status, channel->loss_topic, "set aside: %s", why);
}

static enum fetch_result discard_damaged(struct channel *channel, const struct visit *visit,
                                         const struct batch *batch, const char *damage,
                                         struct error *error)
{
    char *why = xformat("%s is damaged: %s", batch_name(batch).text, damage);
    const bool ok = quarantine_damaged(&visit->spool, channel->queue, batch, why, error);

    if (ok)
        channel_note_aside(channel, why);
    free(why);
    return ok ? FETCH_DAMAGED : FETCH_FAILED;
}

enum fetch_result channel_fetch(struct channel *channel, const struct visit *visit,
                                const struct batch *batch, struct buf *out, struct error *error)
{
    const struct spool_path location = queue_batch_path(channel->queue, SUBDIR_READY, batch);

    if (!filelocks_try(&visit->locks, channel->queue, batch->id))
        return FETCH_GONE;
    const enum fetch_result result = queue_fetch(&visit->spool, location.text, batch, out, error);
    return result == FETCH_DAMAGED ? discard_damaged(channel, visit, batch, error->text, error)
                                   : result;
}

enum fetch_result channel_fetch_text(struct channel *channel, const struct visit *visit,
                                     const struct batch *batch, struct buf *out, size_t *points,
                                     struct error *error)
{
    struct buf stored = {0};
    struct buf text = {0};
    enum fetch_result result = channel_fetch(channel, visit, batch, &stored, error);

    if (result == FETCH_OK && !gzip_inflate(buf_span(&stored), batch->text_size, &text))
        result = discard_damaged(channel, visit, batch, "it does not inflate", error);
    if (result == FETCH_OK)
        *points += endpoint_select(channel->endpoint, buf_span(&text), out);
    buf_free(&text);
    buf_free(&stored);
    return result;
}

struct http_call *channel_post(const struct channel *channel, const struct batch_builder *builder,
                               void (*on_done)(const struct http_reply *reply, void *owner),
                               void *owner)
{
    struct http_request request =
        endpoint_request(channel->endpoint, channel->url, buf_span(&builder->compressed));

    request.on_done = on_done;
    request.owner = owner;
    return http_start(channel->client, &request);
}

size_t channel_ceiling(const struct channel *channel)
{
    return clock_mono() < channel->ceiling_ends ? channel->ceiling : SIZE_MAX;
}

static void lower_ceiling(struct channel *channel, size_t refused_size)
{
    channel->ceiling = MAX(MIN(channel_ceiling(channel), refused_size / 2), LOWEST_CEILING);
    channel->ceiling_ends = clock_mono() + CEILING_LIFE;
}

static void complain(struct channel *channel, enum queue_state state, const char *why)
{
    channel->complained = true;
    channel->relapsed = clock_mono() < channel->shaky_until;
    if (channel->relapsed)
        channel->shaky_until = clock_mono() + RELAPSE_TIME;
    status_alert(channel->status, channel->delivery_topic, "%s: %s", QUEUE_STATE_NAMES[state], why);
}

/* An endpoint that fails every other request is one outage, and must not flood the log. */
static void note_recovery(struct channel *channel)
{
    if (channel->relapsed && clock_mono() < channel->shaky_until)
        return;
    if (channel->complained)
        channel->shaky_until = clock_mono() + RELAPSE_TIME;
    channel->complained = false;
    channel->relapsed = false;
    status_clear(channel->status, channel->delivery_topic);
}

static void set_state(struct channel *channel, enum queue_state state, const char *why)
{
    if (state == QUEUE_OK)
        note_recovery(channel);
    else
        complain(channel, state, why);
    ledger_set_state(&channel->ledger, state, why);
}

static void count_dropped(struct channel *channel, enum loss loss, uint64_t points, const char *why,
                          int64_t time)
{
    const bool odd = loss == LOSS_TOO_OLD && clock_wall() - time < FRESH_AGE;

    ledger_add_loss(&channel->ledger, loss, points, why);
    status_alert(channel->status, channel->loss_topic, "%s%s", why,
                 odd ? " (the data is fresh: check the clocks, and the stamps' precision)" : "");
}

static void count_delivery(struct channel *channel, uint64_t points)
{
    channel->accepted += points > 0 ? 1 : 0;
    channel->ledger.sent += points;
    channel->ledger.sent_at = clock_wall();
    if (channel->ledger.sent_at - channel->ledger.lost_at > QUIET_TIME)
        status_clear(channel->status, channel->loss_topic);
    if (channel->holding)
        channel->ledger.state = QUEUE_HOLDING;
    else
        set_state(channel, QUEUE_OK, "");
}

struct verdict channel_judge(struct channel *channel, const struct http_reply *reply,
                             const struct batch_builder *builder, int64_t time)
{
    const struct verdict verdict = verdict_on(reply);
    const uint64_t dropped = MIN(verdict.dropped, builder->points);

    if (verdict.action == ACTION_SHRINK && builder->points > 1)
        lower_ceiling(channel, builder->text_size);
    if (dropped > 0)
        count_dropped(channel, verdict.loss, dropped, reply->summary, time);
    if (verdict.action == ACTION_DONE)
        count_delivery(channel, builder->points - dropped);
    else
        channel->resume_at = MAX(channel->resume_at, clock_mono() + reply->retry_after);
    return verdict;
}

void channel_fail(struct channel *channel, struct backoff *backoff, enum queue_state state,
                  const char *why)
{
    backoff_fail(backoff, clock_mono(), state == QUEUE_MISCONFIGURED ? MISCONFIGURED_WAIT : 0);
    set_state(channel, state, why);
    channel_save(channel);
}

void channel_hold(struct channel *channel, bool holding, const char *why)
{
    channel->holding = holding;
    if (!ledger_stalled(&channel->ledger))
        set_state(channel, holding ? QUEUE_HOLDING : QUEUE_OK, why);
    channel_save(channel);
}

void channel_save(struct channel *channel)
{
    struct ledger *news = &channel->ledger;
    struct spool spool;
    struct ledger_edit edit = {.fd = -1};
    struct error tried_again_later;
    const bool locked =
        spool_open(&spool, channel->spool_dir, SPOOL_EXISTING, &tried_again_later) &&
        ledger_begin(&edit, &spool, channel->queue, &tried_again_later);

    edit.ledger.sent += news->sent;
    edit.ledger.sent_at = MAX(edit.ledger.sent_at, news->sent_at);
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        ledger_add_loss(&edit.ledger, loss, news->lost[loss], news->last_loss);
    ledger_set_state(&edit.ledger, news->state, news->error);
    /* A loss must be on disk before its file goes. The count of what was sent needs no sync. */
    if (locked && ledger_save(&edit, ledger_lost(news) > 0, &tried_again_later)) {
        news->sent = 0;
        memset(news->lost, 0, sizeof news->lost);
    }
    ledger_end(&edit);
    spool_close(&spool);
}
