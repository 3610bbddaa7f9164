#include "send/protocol/prometheus/round.h"

/* Far less than it takes a backlog to fall behind a server's horizon. */
#define STEADY_TIME (5 * MINUTE)

/* Until then, one refused series in each job is tried for all of them. */
#define REFUSAL_TIME HOUR

bool metric_is_refused(const struct sample_set *set, const struct metric *metric, int64_t now)
{
    const int64_t refused_at = set->log->states[metric->record].refused_at;

    return refused_at != 0 && now - refused_at < REFUSAL_TIME;
}

static bool metric_is_steady(const struct sample_set *set, const struct metric *metric, int64_t now)
{
    const int64_t accepted_at = set->log->states[metric->record].accepted_at;

    return accepted_at != 0 && now - accepted_at < STEADY_TIME;
}

/* The kind of a metric's first pending sample. `*end` is where the samples of that kind end. */
static enum run_kind kind_of(const struct sample_set *set, const struct metric *metric, int64_t now,
                             uint32_t *end)
{
    const struct metric_record *record = &set->log->records[metric->record];
    const int64_t time = sample_time(set, metric->next);

    *end = metric->end;
    if (metric_is_refused(set, metric, now))
        return RUN_REFUSED;
    if (time <= record->newest) {
        /* Every server takes its newest sample again, if the value is the same. */
        const uint32_t after = sample_set_after(set, metric, record->newest);
        const uint32_t late = set->samples[after - 1].value == record->value
                                  ? sample_set_after(set, metric, record->newest - 1)
                                  : after;
        if (late > metric->next) {
            *end = late;
            return RUN_LATE;
        }
    }
    if (record->tried > record->newest && time <= record->tried) {
        *end = sample_set_after(set, metric, record->tried);
        return RUN_TRIED;
    }
    return metric_is_steady(set, metric, now) ? RUN_STEADY : RUN_UNTESTED;
}

static bool starts_by(const struct sample_set *set, const struct metric *metric, int64_t time)
{
    return metric->next < metric->end && sample_time(set, metric->next) <= time;
}

/* The first metric of the kind that goes first; of refused ones, the one tried longest ago. */
static const struct metric *find_leader(struct round *round, const struct sample_set *set,
                                        int64_t until, int64_t now)
{
    const struct metric_state *states = set->log->states;
    const struct metric *leader = set->metrics;
    uint32_t end = 0;

    round->kind = RUN_KIND_COUNT;
    for (const struct metric *metric = set->metrics; metric < set->metrics + set->metric_count;
         metric++) {
        const enum run_kind kind =
            starts_by(set, metric, until) ? kind_of(set, metric, now, &end) : RUN_KIND_COUNT;
        if (kind < round->kind || (kind == RUN_REFUSED && states[metric->record].refused_at <
                                                              states[leader->record].refused_at)) {
            round->kind = kind;
            leader = metric;
        }
    }
    return leader;
}

/* Cortex and Mimir drop a whole request if its first series is from a replica on standby. */
static bool goes_with(const struct round *round, const struct sample_set *set,
                      const struct metric *metric, const struct metric *leader)
{
    if (round->kind == RUN_REFUSED)
        return metric->series == leader->series;
    return set->series[metric->series].replica == set->series[leader->series].replica;
}

/* Returns the time of the oldest pending sample that the runs leave out, or INT64_MAX. */
static int64_t gather_runs(struct round *round, const struct sample_set *set, int64_t until,
                           int64_t now)
{
    const struct metric *leader = find_leader(round, set, until, now);
    int64_t left_out = INT64_MAX;

    round->count = 0;
    for (uint32_t i = 0; i < set->metric_count; i++) {
        const struct metric *metric = &set->metrics[i];
        uint32_t end = 0;
        if (starts_by(set, metric, until) && kind_of(set, metric, now, &end) == round->kind &&
            goes_with(round, set, metric, leader))
            round->runs[round->count++] = (struct run){i, end};
        else
            end = metric->next;
        if (end < metric->end)
            left_out = MIN(left_out, sample_time(set, end));
    }
    return left_out;
}

void round_plan(struct round *round, const struct sample_set *set, struct round_limits limits)
{
    int64_t until = MIN(limits.oldest + MAX_LEAD, limits.latest);
    const int64_t left_out = gather_runs(round, set, until, limits.now);

    if (until >= set->newest)
        return;
    const int64_t latest = MIN(MIN(left_out, INT64_MAX - MAX_LEAD) + MAX_LEAD, limits.latest);
    const int64_t newest = slice_newest(set, (struct slice){round->runs, round->count, latest});

    /* The samples of one request do not overtake one another, so sparse ones may reach further. */
    while (until < newest) {
        const struct slice wider = {round->runs, round->count,
                                    MIN(until + MAX(until - limits.oldest, 1), newest)};
        if (slice_size(set, wider, limits.request_size) > limits.request_size)
            break;
        until = wider.until;
    }
    for (size_t i = 0; i < round->count; i++)
        round->runs[i].end = slice_end(set, (struct slice){round->runs, round->count, until}, i);
}
