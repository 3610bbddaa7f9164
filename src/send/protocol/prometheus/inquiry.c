#include "send/protocol/prometheus/inquiry.h"

/* The time of the sample that keeps a question from being stored. */
#define REMOTE_PAST (INT64_MIN / 4)

#define MARKER_METRIC "statspool_horizon_probe"

int64_t inquiry_next_cut(const struct sample_set *set, const struct part *part)
{
    const struct cut *cut = &part->cut;

    /* Most often all of it is a repeat, which one question shows. */
    if (cut->taken_from == INT64_MAX) {
        const int64_t newest = slice_newest(set, part->slice);
        return newest > cut->refused_from ? newest : INT64_MAX;
    }
    const int64_t upper = slice_oldest_after(
        set, part->slice, cut->refused_from + (cut->taken_from - cut->refused_from) / 2);
    const int64_t lower = slice_newest_until(set, part->slice, cut->taken_from - 1);

    if (upper < cut->taken_from)
        return upper;
    return lower > cut->refused_from ? lower : cut->taken_from;
}

void inquiry_add_marker(struct buf *message, int64_t time)
{
    const size_t start = write_request_begin_series(message);

    write_request_add_label(message, span_of(NAME_LABEL), span_of(MARKER_METRIC));
    write_request_add_sample(message, time, STALE_MARKER);
    write_request_end_series(message, start);
}

void inquiry_add_samples(struct sample_set *set, const struct part *part, struct buf *message)
{
    struct selected selected;

    for (size_t index = 0; part_next(set, part, &index, &selected);)
        sample_set_encode(set, selected.metric, selected.first, selected.end, message);
}

static void add_first_samples_from(struct sample_set *set, const struct part *part, int64_t time,
                                   struct buf *message)
{
    struct selected selected;

    for (size_t index = 0; part_next(set, part, &index, &selected);) {
        const uint32_t first = sample_set_after(set, selected.metric, time - 1);
        if (first < selected.run_end)
            sample_set_encode(set, selected.metric, first, first + 1, message);
    }
}

/* Another value for a sample that only this request can have brought is refused as a duplicate. */
static void add_other_last_value(struct sample_set *set, const struct part *part,
                                 struct buf *message)
{
    struct selected selected;

    for (size_t index = 0; message->length == 0 && part_next(set, part, &index, &selected);) {
        const int64_t last = sample_time(set, selected.run_end - 1);
        if (last > sample_time(set, selected.metric->next))
            sample_set_encode_marker(set, selected.metric, last, message);
    }
}

struct selected inquiry_witness(struct sample_set *set, const struct part *part)
{
    struct selected witness = {0};
    struct selected selected;

    for (size_t index = 0; part_next(set, part, &index, &selected);)
        if (witness.metric == NULL ||
            sample_time(set, selected.run_end - 1) > sample_time(set, witness.run_end - 1))
            witness = selected;
    return witness;
}

static void add_gap_question(struct sample_set *set, const struct part *part, struct buf *message)
{
    struct selected longest = {0};
    struct selected selected;

    for (size_t index = 0; part_next(set, part, &index, &selected);)
        if (longest.metric == NULL ||
            selected.run_end - selected.first > longest.run_end - longest.first)
            longest = selected;
    const uint32_t last = longest.run_end - 1;
    if (part->inquiry == INQUIRY_GAP)
        sample_set_encode(set, longest.metric, longest.first, MAX(last, longest.first + 1),
                          message);
    else
        sample_set_encode_marker(set, longest.metric, sample_time(set, last) - 1, message);
}

void inquiry_encode(struct sample_set *set, const struct part *part, int64_t about,
                    struct buf *message)
{
    if (part->inquiry == INQUIRY_WITNESS || part->inquiry == INQUIRY_WITNESS_LAST) {
        const struct selected witness = inquiry_witness(set, part);
        sample_set_encode(set, witness.metric,
                          part->inquiry == INQUIRY_WITNESS ? witness.first : witness.run_end - 1,
                          witness.run_end, message);
    } else if (part->inquiry == INQUIRY_GAP || part->inquiry == INQUIRY_GAP_MARKER) {
        add_gap_question(set, part, message);
    } else if (part->inquiry == INQUIRY_SPOT || part->inquiry == INQUIRY_FAR_END) {
        const struct part series = part_series_at(set, part, (size_t)about);
        inquiry_add_samples(set, &series, message);
    } else {
        if (part->inquiry == INQUIRY_CUT)
            add_first_samples_from(set, part, about, message);
        else
            add_other_last_value(set, part, message);
        inquiry_add_marker(message, REMOTE_PAST);
    }
}
