#include "send/delivery_accounting.h"

#include <inttypes.h>

#include "base/log.h"

/* Data this young is beyond no sensible retention. */
#define FRESH_AGE (10 * MINUTE)
#define CLOCK_HINT                                                                                 \
    " (these points were only just spooled: unless they are old on purpose, check the clocks and " \
    "the precision of the timestamps)"

/* How long no point must be lost before that counts as a recovery. */
#define LOSS_ALERT_TIME (10 * MINUTE)

/* An endpoint that fails again this soon after a recovery must then work this long for the next. */
#define FLAP_TIME MINUTE

static uint64_t count_discarded(const struct ledger *ledger)
{
    return ledger->lost[LOSS_EXPIRED] + ledger->lost[LOSS_EVICTED] + ledger->lost[LOSS_DISK_FULL];
}

void accounting_init(struct accounting *accounting, const char *spool_dir, const char *queue,
                     struct status_slot *status)
{
    struct spool spool;
    struct ledger stored;
    struct error reported_at_first_use;

    *accounting = (struct accounting){
        .spool_dir = spool_dir,
        .queue = queue,
        .status = status,
        .delivery_topic = xformat("delivery to %s", queue),
        .loss_topic = xformat("losses at %s", queue),
        .doubt_topic = xformat("unconfirmed at %s", queue),
        .ledger_topic = xformat("ledger of %s", queue),
    };
    if (spool_open(&spool, spool_dir, SPOOL_EXISTING, &reported_at_first_use) &&
        ledger_read(&spool, queue, &stored, &reported_at_first_use)) {
        ledger_set_state(&accounting->unsaved, stored.state, stored.error);
        accounting->discarded = count_discarded(&stored);
        accounting->dirty =
            stored.retry_at != 0 || stored.incoming_rate != 0 || stored.sending_rate != 0;
    }
    spool_close(&spool);
}

/* Adds what is unsaved to a locked ledger, and writes it. After a failure it stays unsaved. */
static void write_ledger(struct accounting *accounting, struct ledger_edit *edit)
{
    struct ledger *unsaved = &accounting->unsaved;
    struct ledger *ledger = &edit->ledger;
    const struct ledger before = *ledger;
    struct error error;

    ledger->sent += unsaved->sent;
    ledger->unconfirmed += unsaved->unconfirmed;
    ledger->skipped_fields += unsaved->skipped_fields;
    ledger->sent_at = MAX(ledger->sent_at, unsaved->sent_at);
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        ledger_add_loss(ledger, loss, unsaved->lost[loss], unsaved->last_loss);
    ledger_set_state(ledger, unsaved->state, unsaved->error);
    ledger->filtered += unsaved->filtered;
    ledger->retry_at = unsaved->retry_at;
    ledger->incoming_rate = unsaved->incoming_rate;
    ledger->sending_rate = unsaved->sending_rate;
    accounting->discarded = count_discarded(ledger);

    /* Only losses need a sync. */
    accounting->dirty = !ledger_save(edit, ledger_lost(unsaved) > 0, &error);
    if (accounting->dirty) {
        *ledger = before;
        status_alert(accounting->status, accounting->ledger_topic, "%s", error.text);
        return;
    }
    unsaved->sent = 0;
    unsaved->unconfirmed = 0;
    unsaved->filtered = 0;
    unsaved->skipped_fields = 0;
    memset(unsaved->lost, 0, sizeof unsaved->lost);
    if (edit->fd < 0)
        status_alert(accounting->status, accounting->ledger_topic,
                     "%s; the counts are kept in a spare ledger", edit->failure.text);
    else
        status_clear(accounting->status, accounting->ledger_topic);
}

static void lock_ledger(struct accounting *accounting, struct ledger_edit *edit,
                        const struct spool *spool)
{
    struct error error;

    /* A queue that does not exist yet has no ledger, and nothing to count. */
    if (!ledger_begin(edit, spool, accounting->queue, &error) && error.code != ENOENT)
        status_alert(accounting->status, accounting->ledger_topic, "%s", error.text);
}

static void save(struct accounting *accounting)
{
    struct spool spool;
    struct ledger_edit edit = {.fd = -1};
    struct error reported_by_the_listing;

    if (spool_open(&spool, accounting->spool_dir, SPOOL_EXISTING, &reported_by_the_listing))
        lock_ledger(accounting, &edit, &spool);
    if (edit.open)
        write_ledger(accounting, &edit);
    ledger_end(&edit);
    spool_close(&spool);
}

/* Rates, waits and the states that rest on them describe a sender that runs. */
void accounting_finish(struct accounting *accounting)
{
    struct ledger *unsaved = &accounting->unsaved;
    const bool is_live_state = unsaved->state == QUEUE_BEHIND || unsaved->state == QUEUE_DROPPING;

    if (is_live_state)
        ledger_set_state(unsaved, QUEUE_OK, "");
    if (accounting->dirty || is_live_state || unsaved->retry_at != 0 ||
        unsaved->incoming_rate != 0 || unsaved->sending_rate != 0) {
        unsaved->retry_at = 0;
        unsaved->incoming_rate = 0;
        unsaved->sending_rate = 0;
        save(accounting);
    }
    if (ledger_lost(unsaved) > 0)
        log_error("%s: %" PRIu64 " lost points could not be counted in its ledger: %s",
                  accounting->queue, ledger_lost(unsaved), unsaved->last_loss);
    free(accounting->delivery_topic);
    free(accounting->loss_topic);
    free(accounting->doubt_topic);
    free(accounting->ledger_topic);
}

static void alert_of_failure(struct accounting *accounting, const struct policy_report *report,
                             int64_t now)
{
    accounting->alerted = true;
    accounting->flapping = now < accounting->unstable_until;
    if (accounting->flapping)
        accounting->unstable_until = now + FLAP_TIME;
    status_alert(accounting->status, accounting->delivery_topic, "%s: %s",
                 QUEUE_STATE_NAMES[report->state], report->error);
}

/* An endpoint that fails every other request is one outage, and must not flood the log. */
static void end_failure_alert(struct accounting *accounting, int64_t now)
{
    if (!accounting->alerted || (accounting->flapping && now < accounting->unstable_until))
        return;
    accounting->unstable_until = now + FLAP_TIME;
    accounting->alerted = false;
    accounting->flapping = false;
    status_clear(accounting->status, accounting->delivery_topic);
}

void accounting_report(struct accounting *accounting, const struct policy_report *report)
{
    struct ledger *unsaved = &accounting->unsaved;
    const struct instant now = clock_now();
    const bool changed = report->state != unsaved->state ||
                         report->retry_at != accounting->retry_at ||
                         report->incoming_rate != unsaved->incoming_rate ||
                         report->sending_rate != unsaved->sending_rate;

    /* Dropped points have an alert of their own. */
    if (report->state == QUEUE_OK || report->state == QUEUE_DROPPING)
        end_failure_alert(accounting, now.mono);
    else if (changed)
        alert_of_failure(accounting, report, now.mono);
    if (accounting->lost_at != 0 && now.mono - accounting->lost_at > LOSS_ALERT_TIME) {
        accounting->lost_at = 0;
        status_clear(accounting->status, accounting->loss_topic);
    }
    if (changed) {
        ledger_set_state(unsaved, report->state, report->error);
        accounting->retry_at = report->retry_at;
        unsaved->retry_at =
            report->retry_at > now.mono ? now.wall + (report->retry_at - now.mono) : 0;
        unsaved->incoming_rate = report->incoming_rate;
        unsaved->sending_rate = report->sending_rate;
        accounting->dirty = true;
    }
    if (accounting->dirty)
        save(accounting);
}

void accounting_quarantined(struct accounting *accounting, const char *why)
{
    accounting->lost_at = clock_mono();
    status_alert(accounting->status, accounting->loss_topic, "quarantined: %s", why);
}

static void add_losses(struct ledger *ledger, const struct tally *tally, const char *why)
{
    ledger_add_loss(ledger, LOSS_TOO_OLD, tally->of[FATE_TOO_OLD], why);
    ledger_add_loss(ledger, LOSS_REJECTED, tally->of[FATE_REJECTED], why);
    ledger_add_loss(ledger, LOSS_REFUSED, tally->of[FATE_REFUSED], why);
}

void accounting_begin_job(struct accounting *accounting, struct ledger_edit *edit,
                          const struct spool *spool, const struct outcome *outcome)
{
    struct error error;

    lock_ledger(accounting, edit, spool);
    if (!edit->open || tally_lost(&outcome->tally) == 0)
        return;
    const struct ledger before = edit->ledger;
    add_losses(&edit->ledger, &outcome->tally, outcome->last_loss);
    /* accounting_end_job writes the true counts over these, and reports any failure. */
    ledger_save(edit, true, &error);
    edit->ledger = before;
}

static void alert_of_losses(struct accounting *accounting, const struct outcome *outcome,
                            int64_t published_at)
{
    const bool is_fresh = clock_wall() - published_at < FRESH_AGE;

    accounting->lost_at = clock_mono();
    status_alert(accounting->status, accounting->loss_topic, "%s%s%s",
                 outcome->last_loss_fate == FATE_REFUSED ? "quarantined: " : "", outcome->last_loss,
                 outcome->last_loss_fate == FATE_TOO_OLD && is_fresh ? CLOCK_HINT : "");
}

void accounting_end_job(struct accounting *accounting, struct ledger_edit *edit,
                        const struct outcome *outcome, const struct job_counts *counts,
                        int64_t published_at)
{
    struct ledger *unsaved = &accounting->unsaved;

    add_losses(unsaved, &counts->tally, outcome->last_loss);
    unsaved->filtered += counts->filtered;
    unsaved->sent += counts->tally.of[FATE_SENT];
    unsaved->unconfirmed += counts->tally.of[FATE_UNCONFIRMED];
    if (tally_settled(&counts->tally) > 0)
        unsaved->skipped_fields += outcome->skipped_fields;
    if (counts->tally.of[FATE_SENT] > 0)
        unsaved->sent_at = clock_wall();
    if (tally_lost(&counts->tally) > 0)
        alert_of_losses(accounting, outcome, published_at);
    if (counts->tally.of[FATE_UNCONFIRMED] > 0)
        status_quiet_info(accounting->status, accounting->doubt_topic, outcome->last_unconfirmed);
    accounting->dirty = true;
    if (edit->open)
        write_ledger(accounting, edit);
    ledger_end(edit);
}
