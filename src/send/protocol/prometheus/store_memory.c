#include "send/protocol/prometheus/store_memory.h"

#include "base/text.h"

int64_t store_time(const struct store_memory *memory, struct instant now)
{
    const struct instant clock = memory->clock;

    return (clock.wall != 0 ? clock.wall + (now.mono - clock.mono) : now.wall) / MILLISECOND;
}

int64_t store_newest(const struct store_memory *memory)
{
    int64_t newest = NO_SAMPLE;

    for (size_t i = 0; i < memory->log.count; i++)
        if (memory->log.records[i].first != INT64_MAX)
            newest = MAX(newest, memory->log.records[i].newest);
    return newest;
}

/* Only one request is on record, so that all samples of RUN_TRIED have arrived, or none. */
void store_note_request(struct store_memory *memory, struct sample_set *set,
                        const struct part *part)
{
    struct selected selected;

    if (run_is_repeat(part->kind))
        return;
    store_forget_request(memory);
    for (size_t index = 0; part_next(set, part, &index, &selected);) {
        const uint32_t record = selected.metric->record;
        metric_log_edit(&memory->log, record)->tried = sample_time(set, selected.end - 1);
        memory->tried =
            xgrow(memory->tried, memory->tried_count, &memory->tried_capacity, sizeof record);
        memory->tried[memory->tried_count++] = record;
    }
}

void store_forget_request(struct store_memory *memory)
{
    for (size_t i = 0; i < memory->tried_count; i++)
        metric_log_edit(&memory->log, memory->tried[i])->tried = NO_SAMPLE;
    memory->tried_count = 0;
}

void store_forgive(struct store_memory *memory)
{
    for (size_t i = 0; i < memory->log.count; i++)
        memory->log.states[i].refused_at = 0;
}

void store_memory_free(struct store_memory *memory)
{
    metric_log_free(&memory->log);
    free(memory->tried);
}

/* Records that the server may have a metric's pending samples before `end`. */
static void note_held(struct sample_set *set, const struct metric *metric, uint32_t end)
{
    struct metric_record *record = metric_log_edit(set->log, metric->record);

    record->first = MIN(record->first, sample_time(set, metric->next));
    if (sample_time(set, end - 1) >= record->newest) {
        record->newest = sample_time(set, end - 1);
        record->value = set->samples[end - 1].value;
    }
}

void settle_accepted(struct sample_set *set, const struct part *part, int64_t now)
{
    struct selected selected;

    for (size_t index = 0; part_next(set, part, &index, &selected);) {
        const uint32_t record = selected.metric->record;
        note_held(set, selected.metric, selected.end);
        if (sample_time(set, selected.end - 1) == set->log->records[record].newest)
            set->log->states[record].accepted_at = now;
        sample_set_settle(set, selected.metric, selected.end, FATE_SENT);
    }
}

/* Only a sample in the place of our newest, with another value, is known not to be there. */
void settle_overtaken(struct sample_set *set, struct metric *metric, uint32_t end,
                      const char *reply)
{
    const struct metric_record *record = &set->log->records[metric->record];

    if (end <= metric->next)
        return;
    const bool collides =
        sample_time(set, end - 1) == record->newest && set->samples[end - 1].value != record->value;
    const uint32_t doubt_end = collides ? sample_set_after(set, metric, record->newest - 1) : end;

    if (doubt_end > metric->next) {
        if (sample_time(set, doubt_end - 1) > record->newest)
            set->log->states[metric->record].accepted_at = 0;
        note_held(set, metric, doubt_end);
        sample_set_settle(set, metric, doubt_end, FATE_UNCONFIRMED);
        if (set->outcome->last_unconfirmed[0] == '\0')
            outcome_explain(set->outcome, FATE_UNCONFIRMED, reply);
    }
    if (collides) {
        sample_set_settle(set, metric, end, FATE_REJECTED);
        outcome_explain(set->outcome, FATE_REJECTED, SAMPLE_COLLISION);
    }
}

void settle_selected(struct sample_set *set, const struct part *part, enum fate fate,
                     const char *reply)
{
    struct selected selected;

    outcome_explain(set->outcome, fate, reply);
    for (size_t index = 0; part_next(set, part, &index, &selected);)
        sample_set_settle(set, selected.metric, selected.end, fate);
}

void store_note_refusal(struct store_memory *memory, struct sample_set *set,
                        const struct part *part, const char *reply, int64_t now)
{
    struct selected selected;

    text_copy_truncated(memory->refusal, sizeof memory->refusal, span_of(reply));
    for (size_t index = 0; part_next(set, part, &index, &selected);) {
        struct metric_state *state = &memory->log.states[selected.metric->record];
        state->accepted_at = 0;
        state->refused_at = now;
    }
}

void settle_refused(const struct store_memory *memory, struct sample_set *set, int64_t now)
{
    bool any = false;

    for (struct metric *metric = set->metrics; metric < set->metrics + set->metric_count;
         metric++) {
        if (metric->next < metric->end && metric_is_refused(set, metric, now)) {
            sample_set_settle(set, metric, metric->end, FATE_REFUSED);
            any = true;
        }
    }
    if (any)
        outcome_explain(set->outcome, FATE_REFUSED, memory->refusal);
}

/* Returns whether there were any. */
static bool settle_until(struct sample_set *set, struct metric *metric, uint32_t end,
                         enum fate fate)
{
    const bool any = end > metric->next;

    sample_set_settle(set, metric, end, fate);
    return any;
}

/* With no proof that age is the cause, they are quarantined. With it, those that we may have sent
 * before are not called lost. */
void settle_old(const struct store_memory *memory, struct sample_set *set, bool all_in_doubt)
{
    const struct horizon *horizon = &memory->horizon;
    const enum fate lost = horizon->is_proved ? FATE_TOO_OLD : FATE_REFUSED;
    bool any_lost = false;
    bool any_in_doubt = false;

    for (struct metric *metric = set->metrics; metric < set->metrics + set->metric_count;
         metric++) {
        const struct metric_record *record = &set->log->records[metric->record];
        const uint32_t end = sample_set_after(set, metric, horizon->outside);
        if (horizon->is_proved && end > metric->next) {
            const uint32_t unsent =
                record->first != INT64_MAX ? sample_set_after(set, metric, record->first - 1) : 0;
            const uint32_t sent = sample_set_after(set, metric, MAX(record->newest, record->tried));
            any_lost |= !all_in_doubt && settle_until(set, metric, MIN(unsent, end), lost);
            any_in_doubt |= settle_until(
                set, metric, all_in_doubt ? end : MIN(MAX(sent, metric->doubt_end), end),
                FATE_UNCONFIRMED);
        }
        any_lost |= settle_until(set, metric, end, lost);
    }
    if (any_in_doubt)
        outcome_explain(set->outcome, FATE_UNCONFIRMED, horizon->reason);
    if (any_lost)
        outcome_explain(set->outcome, lost, horizon->reason);
}

void settle_future(struct sample_set *set, int64_t time, const char *why)
{
    bool any = false;

    for (struct metric *metric = set->metrics; metric < set->metrics + set->metric_count;
         metric++) {
        const uint32_t first = sample_set_after(set, metric, time);
        any = any || first < metric->end;
        sample_set_settle_last(set, metric, first, FATE_REFUSED);
    }
    if (any)
        outcome_explain(set->outcome, FATE_REFUSED, why);
}
