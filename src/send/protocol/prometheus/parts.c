#include "send/protocol/prometheus/parts.h"

bool part_next(struct sample_set *set, const struct part *part, size_t *index,
               struct selected *selected)
{
    while (*index < part->slice.count) {
        struct metric *metric = &set->metrics[part->slice.runs[*index].metric];
        const uint32_t end = slice_end(set, part->slice, (*index)++);
        if (end > metric->next) {
            *selected =
                (struct selected){metric, part->selection == SELECT_LAST ? end - 1 : metric->next,
                                  part->selection == SELECT_FIRST ? metric->next + 1 : end, end};
            return true;
        }
    }
    return false;
}

size_t part_size(struct sample_set *set, const struct part *part, bool *is_divisible)
{
    struct selected selected;
    size_t size = 0;
    size_t samples = 0;

    for (size_t index = 0; part_next(set, part, &index, &selected);) {
        size += sample_set_size(set, selected.metric, selected.end - selected.first);
        samples += selected.end - selected.first;
    }
    *is_divisible = samples > 1;
    return size;
}

bool part_is_one_line(struct sample_set *set, const struct part *part)
{
    struct selected first;
    struct selected other;
    size_t index = 0;

    if (!part_next(set, part, &index, &first))
        return true;
    while (part_next(set, part, &index, &other))
        if (set->samples[other.first].line != set->samples[first.first].line)
            return false;
    return true;
}

static const struct metric *metric_at(const struct sample_set *set, const struct part *part,
                                      size_t index)
{
    return &set->metrics[part->slice.runs[index].metric];
}

struct part part_series_at(const struct sample_set *set, const struct part *part, size_t index)
{
    const uint32_t series = metric_at(set, part, index)->series;
    struct part one = *part;
    size_t end = index + 1;

    while (index > 0 && metric_at(set, part, index - 1)->series == series)
        index--;
    while (end < part->slice.count && metric_at(set, part, end)->series == series)
        end++;
    one.slice = (struct slice){part->slice.runs + index, end - index, part->slice.until};
    return one;
}

bool part_is_new_and_named(const struct sample_set *set, const struct part *part,
                           const struct metric_name *name)
{
    for (size_t i = 0; i < part->slice.count; i++) {
        const struct metric *metric = metric_at(set, part, i);
        const bool starts_series = i == 0 || metric_at(set, part, i - 1)->series != metric->series;
        if (set->log->records[metric->record].newest != NO_SAMPLE ||
            (starts_series && metric->name != name))
            return false;
    }
    return true;
}

void parts_push(struct parts *parts, struct part part)
{
    parts->items = xgrow(parts->items, parts->count, &parts->capacity, sizeof part);
    parts->items[parts->count++] = part;
}

static bool is_empty(const struct sample_set *set, struct slice slice, size_t index)
{
    return slice_end(set, slice, index) == set->metrics[slice.runs[index].metric].next;
}

/* The runs at both ends of the result have pending samples. */
struct part *parts_top(struct parts *parts)
{
    for (; parts->count > 0; parts->count--) {
        struct slice *slice = &parts->items[parts->count - 1].slice;
        while (slice->count > 0 && is_empty(parts->set, *slice, 0))
            *slice = (struct slice){slice->runs + 1, slice->count - 1, slice->until};
        while (slice->count > 0 && is_empty(parts->set, *slice, slice->count - 1))
            slice->count--;
        if (slice->count > 0)
            return &parts->items[parts->count - 1];
    }
    return NULL;
}

/* Makes the first `count` runs of the top part a part of their own, on top of the rest. */
static void split_at(struct parts *parts, size_t count)
{
    struct part *rest = &parts->items[parts->count - 1];
    struct part first = *rest;

    first.slice.count = count;
    rest->slice.runs += count;
    rest->slice.count -= count;
    parts_push(parts, first);
}

/* The nearest start of a series, not after run `index` if possible. 0 if all are of one series. */
static size_t find_series_start(const struct parts *parts, const struct part *part, size_t index)
{
    const struct slice series = part_series_at(parts->set, part, index).slice;
    const size_t start = (size_t)(series.runs - part->slice.runs);

    if (start > 0)
        return start;
    return series.count < part->slice.count ? series.count : 0;
}

bool parts_split(struct parts *parts)
{
    const struct part *part = parts_top(parts);

    if (part_is_one_line(parts->set, part))
        return false;
    const size_t start = find_series_start(parts, part, part->slice.count / 2);
    split_at(parts, start > 0 ? start : part->slice.count / 2);
    return true;
}

struct part *parts_push_start(struct parts *parts, int64_t until)
{
    struct part start = parts->items[parts->count - 1];

    start.slice.until = MIN(start.slice.until, until);
    parts_push(parts, start);
    return &parts->items[parts->count - 1];
}

/* The index of the run with which its request passes `max_size`, or the count of its runs. */
static size_t find_overflow(struct sample_set *set, const struct part *part, size_t max_size)
{
    struct selected selected;
    size_t size = 0;

    for (size_t index = 0; part_next(set, part, &index, &selected);)
        if ((size += sample_set_size(set, selected.metric, selected.end - selected.first)) >
            max_size)
            return index - 1;
    return part->slice.count;
}

/* The latest time up to which a slice fits, or else that of its oldest sample. */
static int64_t find_fitting_time(const struct sample_set *set, struct slice slice, size_t max_size)
{
    int64_t fits = slice_oldest(set, slice);
    int64_t too_late = slice_newest(set, slice);

    while (too_late - fits > 1) {
        slice.until = fits + (too_late - fits) / 2;
        if (slice_size(set, slice, max_size) <= max_size)
            fits = slice.until;
        else
            too_late = slice.until;
    }
    return fits;
}

/* Whole series go together, and failing that whole lines, so that a stop leaves no line half sent.
 */
void parts_fit(struct parts *parts, size_t max_size)
{
    struct sample_set *set = parts->set;

    for (const struct part *part; (part = parts_top(parts)) != NULL;) {
        const size_t overflow = find_overflow(set, part, max_size);
        if (overflow == part->slice.count)
            return;
        const size_t start = find_series_start(parts, part, overflow);
        if (start > 0)
            split_at(parts, start);
        else if (part->selection == SELECT_ALL &&
                 slice_oldest(set, part->slice) < slice_newest(set, part->slice))
            parts_push_start(parts, find_fitting_time(set, part->slice, max_size));
        else if (part->slice.count > 1)
            split_at(parts, MAX(overflow, 1));
        else
            return;
    }
}

void parts_free(struct parts *parts)
{
    free(parts->items);
}
