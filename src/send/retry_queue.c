#include "send/retry_queue.h"

#include <sys/queue.h>

#include "base/loop.h"
#include "base/map.h"
#include "spool/publish.h"
#include "spool/quarantine.h"

enum {
    REASON_LIMIT = 16, /* different replies that are kept with the lines set aside from a file */
};

struct patient {
    TAILQ_ENTRY(patient) link;
    struct batch batch;
    uint64_t first_refusal;
    bool treated; /* it has had a turn, and is still here */
};

struct clinic {
    struct channel *channel;
    TAILQ_HEAD(, patient) line;
    struct map by_id;
    size_t treated;
    struct backoff backoff;
    uv_timer_t *timer;

    /* The turn under way, if there is a `patient`. */
    struct patient *patient;
    struct visit visit;
    struct buf text;
    size_t points;
    struct bisection bisection;
    struct batch_builder request;
    struct http_call *call;
};

static void on_timer(uv_timer_t *timer);

/* New files need not wait for the back-off that older ones have earned, unless all data fails. */
static void schedule(struct clinic *clinic)
{
    const struct patient *next = TAILQ_FIRST(&clinic->line);
    const struct channel *channel = clinic->channel;
    const bool urgent = next != NULL && !next->treated && !ledger_stalled(&channel->ledger);
    const int64_t due = MAX(urgent ? 0 : clinic->backoff.until, channel->resume_at);

    if (clinic->call == NULL && (clinic->patient != NULL || next != NULL))
        loop_after(clinic->timer, due - clock_mono(), on_timer);
}

static struct patient *enrol(struct clinic *clinic, const struct batch *batch,
                             uint64_t first_refusal)
{
    struct patient *patient = xcalloc(1, sizeof *patient);

    patient->batch = *batch;
    patient->first_refusal = first_refusal;
    map_put(&clinic->by_id, batch_key(batch), patient);
    return patient;
}

static void end_turn(struct clinic *clinic)
{
    struct patient *patient = clinic->patient;

    map_remove(&clinic->by_id, batch_key(&patient->batch));
    clinic->treated -= patient->treated ? 1 : 0;
    free(patient);
    clinic->patient = NULL;
    bisect_free(&clinic->bisection);
    buf_free(&clinic->text);
    batch_builder_free(&clinic->request);
    channel_leave(&clinic->visit);
}

static void discharge(struct clinic *clinic)
{
    end_turn(clinic);
    if (clinic->treated == 0)
        channel_hold(clinic->channel, false, "");
}

/* Ends the turn, and puts what is left of the file at the back of the line. */
static void postpone(struct clinic *clinic, struct batch rest)
{
    const uint64_t first_refusal = clinic->patient->first_refusal;

    end_turn(clinic);
    struct patient *patient = enrol(clinic, &rest, first_refusal);
    patient->treated = true;
    clinic->treated++;
    TAILQ_INSERT_TAIL(&clinic->line, patient, link);
}

/* It may be this file alone, so the delivery of others is no recovery. */
static void postpone_for_disk(struct clinic *clinic, const struct error *error)
{
    channel_fail(clinic->channel, &clinic->backoff, QUEUE_DISK_ERROR, error->text);
    channel_hold(clinic->channel, true, error->text);
    postpone(clinic, clinic->patient->batch);
}

/* Packs the parts that are rejected, or the others, and appends their replies to `why`. */
static void gather(const struct bisection *bisection, bool rejected, struct batch_builder *builder,
                   struct buf *why)
{
    struct strlist reasons = {0};

    for (size_t i = 0; i < bisection->count; i++) {
        const struct part *part = &bisection->parts[i];
        if (bisect_rejects(bisection, part) != rejected)
            continue;
        batch_builder_add(builder, part->text, part->points);
        if (part->why != NULL && reasons.count < REASON_LIMIT && !strlist_has(&reasons, part->why))
            strlist_add(&reasons, part->why);
    }
    strlist_join(&reasons, "; ", why);
    strlist_free(&reasons);
}

static bool set_aside_rejected(struct clinic *clinic, struct error *error)
{
    struct batch_builder lines = {0};
    struct buf why = {0};

    gather(&clinic->bisection, true, &lines, &why);
    const bool ok = lines.points == 0 ||
                    quarantine_refused(&clinic->visit.spool, clinic->channel->queue, &lines,
                                       clinic->patient->batch.time, buf_text(&why), error);
    if (ok && lines.points > 0)
        channel_note_aside(clinic->channel, buf_text(&why));
    buf_free(&why);
    batch_builder_free(&lines);
    return ok;
}

/* Replaces the patient's file with `rest`, which keeps its time and so expires when it would. */
static bool replace_file(struct clinic *clinic, const struct batch_builder *rest,
                         struct batch *batch, struct error *error)
{
    const struct spool *spool = &clinic->visit.spool;
    const struct batch *old = &clinic->patient->batch;
    struct strlist queues = {0};

    *batch = batch_builder_finish(rest, old->time);
    strlist_add(&queues, clinic->channel->queue);
    const bool ok = (rest->points == 0 || publish_rewrite(spool, &queues, SUBDIR_READY, batch,
                                                          buf_span(&rest->compressed), error)) &&
                    queue_remove(spool, clinic->channel->queue, SUBDIR_READY, old, error);
    strlist_free(&queues);
    return ok;
}

static void note_leftover(struct clinic *clinic, const char *why)
{
    struct channel *channel = clinic->channel;

    if (channel->accepted == clinic->patient->first_refusal)
        channel_fail(channel, &clinic->backoff, QUEUE_REFUSING, why);
    else
        backoff_fail(&clinic->backoff, clock_mono(), 0);
    channel_hold(channel, true, why);
}

static void conclude(struct clinic *clinic)
{
    struct batch batch = clinic->patient->batch;
    struct batch_builder rest = {0};
    struct buf why = {0};
    struct error error;

    clinic->patient->first_refusal = clinic->bisection.first_refusal;
    gather(&clinic->bisection, false, &rest, &why);
    channel_save(clinic->channel);
    const bool untouched = rest.points > 0 && rest.points == clinic->points;
    if (!untouched &&
        !(set_aside_rejected(clinic, &error) && replace_file(clinic, &rest, &batch, &error))) {
        postpone_for_disk(clinic, &error);
    } else if (rest.points > 0) {
        note_leftover(clinic, buf_text(&why));
        postpone(clinic, batch);
    } else {
        clinic->backoff = (struct backoff){0};
        discharge(clinic);
    }
    buf_free(&why);
    batch_builder_free(&rest);
}

static void on_reply(const struct http_reply *reply, void *owner)
{
    struct clinic *clinic = owner;
    struct channel *channel = clinic->channel;
    const struct verdict verdict =
        channel_judge(channel, reply, &clinic->request, clinic->patient->batch.time);

    clinic->call = NULL;
    /* A part that never reached the endpoint is simply sent again. */
    if (verdict.action != ACTION_WAIT)
        bisect_learn(&clinic->bisection, verdict, reply->summary, channel->accepted);
    if (verdict.action == ACTION_DONE)
        clinic->backoff.until = 0;
    else if (verdict.action == ACTION_WAIT ||
             (!verdict_refuses(verdict) && ledger_stalled(&channel->ledger)))
        channel_fail(channel, &clinic->backoff, verdict.state, reply->summary);
    schedule(clinic);
}

static void begin_turn(struct clinic *clinic)
{
    struct channel *channel = clinic->channel;
    struct patient *patient = TAILQ_FIRST(&clinic->line);
    enum fetch_result result = FETCH_FAILED;
    struct error error;

    TAILQ_REMOVE(&clinic->line, patient, link);
    clinic->patient = patient;
    clinic->points = 0;
    clinic->backoff.until = 0;
    if (channel_visit(channel, &clinic->visit, &error))
        result = channel_fetch_text(channel, &clinic->visit, &patient->batch, &clinic->text,
                                    &clinic->points, &error);
    if (result == FETCH_OK)
        bisect_start(&clinic->bisection, buf_span(&clinic->text), clinic->points,
                     patient->first_refusal, channel->accepted);
    else if (result == FETCH_FAILED)
        postpone_for_disk(clinic, &error);
    else
        discharge(clinic);
}

static void continue_turn(struct clinic *clinic)
{
    struct channel *channel = clinic->channel;
    const struct part *part =
        bisect_next(&clinic->bisection, channel_ceiling(channel), channel->accepted);

    if (part == NULL) {
        conclude(clinic);
        return;
    }
    batch_builder_free(&clinic->request);
    batch_builder_add(&clinic->request, part->text, part->points);
    clinic->call = channel_post(channel, &clinic->request, on_reply, clinic);
}

static void on_timer(uv_timer_t *timer)
{
    struct clinic *clinic = timer->data;

    if (clock_mono() >= clinic->channel->resume_at) {
        if (clinic->patient == NULL)
            begin_turn(clinic);
        if (clinic->patient != NULL)
            continue_turn(clinic);
    }
    schedule(clinic);
}

struct clinic *clinic_new(struct channel *channel)
{
    struct clinic *clinic = xcalloc(1, sizeof *clinic);

    clinic->channel = channel;
    clinic->timer = loop_timer(clinic);
    TAILQ_INIT(&clinic->line);
    return clinic;
}

void clinic_admit(struct clinic *clinic, const struct batch *batch, uint64_t first_refusal)
{
    struct patient *patient = enrol(clinic, batch, first_refusal);

    TAILQ_INSERT_HEAD(&clinic->line, patient, link);
    schedule(clinic);
}

bool clinic_has(const struct clinic *clinic, const struct batch *batch)
{
    return map_get(&clinic->by_id, batch_key(batch)) != NULL;
}

void clinic_hurry(struct clinic *clinic)
{
    clinic->backoff.until = 0;
    schedule(clinic);
}

void clinic_free(struct clinic *clinic)
{
    http_cancel(clinic->call);
    if (clinic->patient != NULL)
        end_turn(clinic);
    map_free(&clinic->by_id, free);
    loop_close(clinic->timer);
    free(clinic);
}
