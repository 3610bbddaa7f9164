/* Using a sample set. sample_set_read.c fills it. */
#include "send/protocol/prometheus/sample_set.h"

enum {
    /*
     * A sample has about 18 bytes. Counting more makes the limit on a request's size a limit on its
     * samples too, which is what the rate limits of Cortex and Mimir count.
     */
    SAMPLE_WEIGHT = 50,
};

uint32_t sample_set_after(const struct sample_set *set, const struct metric *metric, int64_t time)
{
    uint32_t low = metric->next;
    uint32_t high = metric->end;

    if (time >= set->newest || low == high || sample_time(set, high - 1) <= time)
        return high;
    if (sample_time(set, low) > time)
        return low;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (sample_time(set, middle) <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline void settle_in_line(struct sample_set *set, uint32_t index, enum fate fate)
{
    struct sample_line *line = &set->lines[index];

    line->worst = MAX(line->worst, fate);
    if (--line->unsettled > 0)
        return;
    outcome_set(set->outcome, index, line->worst);
    set->outcome->skipped_fields += line->worst == FATE_SENT ? line->strings : 0;
}

/* If the server has not taken the sample that was sent, it may have one of its rivals. */
static void settle_rivals(struct sample_set *set, uint32_t link, enum fate fate)
{
    if (fate == FATE_SENT) {
        fate = FATE_REJECTED;
        outcome_explain(set->outcome, fate, SAMPLE_COLLISION);
    } else if (fate == FATE_REJECTED) {
        fate = FATE_UNCONFIRMED;
        outcome_explain(set->outcome, fate, SAMPLE_COLLISION);
    }
    for (; link != 0; link = set->rivals[link - 1].link)
        settle_in_line(set, set->rivals[link - 1].line, fate);
}

static inline void settle(struct sample_set *set, const struct sample *sample, enum fate fate)
{
    settle_in_line(set, sample->line, fate);
    if (sample->link != 0)
        settle_rivals(set, sample->link, fate);
}

void sample_set_settle(struct sample_set *set, struct metric *metric, uint32_t end, enum fate fate)
{
    for (uint32_t i = metric->next; i < end; i++)
        settle(set, &set->samples[i], fate);
    metric->next = MAX(metric->next, end);
}

void sample_set_settle_last(struct sample_set *set, struct metric *metric, uint32_t first,
                            enum fate fate)
{
    while (metric->end > first)
        settle(set, &set->samples[--metric->end], fate);
}

static size_t begin_series(const struct sample_set *set, const struct metric *metric,
                           struct buf *out)
{
    const struct encoded_labels *labels = &set->series[metric->series];
    const char *bytes = buf_span(&set->labels).data;
    const size_t start = write_request_begin_series(out);

    buf_add(out, bytes + labels->start, labels->name_at - labels->start);
    buf_add(out, metric->name->label, metric->name->length);
    buf_add(out, bytes + labels->name_at, labels->end - labels->name_at);
    return start;
}

void sample_set_encode(const struct sample_set *set, const struct metric *metric, uint32_t first,
                       uint32_t end, struct buf *out)
{
    const size_t start = begin_series(set, metric, out);
    const struct sample_line *lines = set->lines;
    const struct sample *last = set->samples + end;
    char *at = buf_room(out, (size_t)(end - first) * SAMPLE_ROOM);

    for (const struct sample *sample = set->samples + first; sample < last; sample++)
        at = write_request_put_sample(at, &lines[sample->line].frame, sample->value);
    out->length = (size_t)(at - out->data);
    write_request_end_series(out, start);
}

void sample_set_encode_marker(const struct sample_set *set, const struct metric *metric,
                              int64_t time, struct buf *out)
{
    const size_t start = begin_series(set, metric, out);

    write_request_add_sample(out, time, STALE_MARKER);
    write_request_end_series(out, start);
}

size_t sample_set_size(const struct sample_set *set, const struct metric *metric, size_t samples)
{
    const struct encoded_labels *labels = &set->series[metric->series];

    if (samples == 0)
        return 0;
    return labels->end - labels->start + metric->name->length + samples * SAMPLE_WEIGHT;
}

void sample_set_free(struct sample_set *set)
{
    free(set->lines);
    free(set->samples);
    free(set->rivals);
    free(set->metrics);
    free(set->series);
    buf_free(&set->labels);
    metric_names_free(&set->names);
}

uint32_t slice_end(const struct sample_set *set, struct slice slice, size_t index)
{
    const struct metric *metric = &set->metrics[slice.runs[index].metric];
    const uint32_t end = sample_set_after(set, metric, slice.until);

    return MAX(MIN(end, slice.runs[index].end), metric->next);
}

size_t slice_size(const struct sample_set *set, struct slice slice, size_t limit)
{
    size_t size = 0;

    for (size_t i = 0; i < slice.count && size <= limit; i++) {
        const struct metric *metric = &set->metrics[slice.runs[i].metric];
        size += sample_set_size(set, metric, slice_end(set, slice, i) - metric->next);
    }
    return size;
}

int64_t slice_oldest_after(const struct sample_set *set, struct slice slice, int64_t time)
{
    int64_t oldest = INT64_MAX;

    for (size_t i = 0; i < slice.count; i++) {
        const uint32_t first = sample_set_after(set, &set->metrics[slice.runs[i].metric], time);
        if (first < slice_end(set, slice, i))
            oldest = MIN(oldest, sample_time(set, first));
    }
    return oldest;
}

int64_t slice_newest_until(const struct sample_set *set, struct slice slice, int64_t time)
{
    int64_t newest = NO_SAMPLE;

    slice.until = MIN(slice.until, time);
    for (size_t i = 0; i < slice.count; i++) {
        const uint32_t end = slice_end(set, slice, i);
        if (end > set->metrics[slice.runs[i].metric].next)
            newest = MAX(newest, sample_time(set, end - 1));
    }
    return newest;
}
