#include "report/episode.h"

#include <math.h>

enum {
    MAX_DIP = 1, /* values below the limit in a row that do not end an episode */
};

/* The first and the last interval may hold only a moment of the series. */
static int64_t time_covered(const struct node_history *history, const struct node_series *series,
                            size_t interval)
{
    if (series->period >= history->width)
        return series->period;
    return MIN(history->width, series->period * series->points[interval]);
}

bool episode_find(const struct node_history *history, const struct node_series *series,
                  const double *values, double limit, int64_t min_duration, struct episode *episode)
{
    struct episode current = {0};
    size_t dip = MAX_DIP + 1;
    bool found = false;

    for (size_t i = 0; i < history->length; i++) {
        if (isnan(values[i]))
            continue;
        if (values[i] < limit) {
            dip++;
            continue;
        }
        if (dip > MAX_DIP)
            current = (struct episode){.first = i, .worst = i};
        dip = 0;
        current.last = i;
        current.worst = values[i] >= values[current.worst] ? i : current.worst;
        current.duration += time_covered(history, series, i);
        if (current.duration >= min_duration && (!found || current.duration >= episode->duration)) {
            *episode = current;
            found = true;
        }
    }
    if (dip == 0 && current.duration >= min_duration && series_is_current(history, series)) {
        *episode = current;
        episode->ongoing = true;
    }
    return found;
}

bool episodes_overlap(const struct episode *one, const struct episode *other)
{
    return one->first <= other->last + 1 && other->first <= one->last + 1;
}

static double mean_where(const struct node_series *series, enum metric metric, size_t length,
                         const struct episode *episode, bool inside)
{
    double sum = 0;
    size_t count = 0;

    for (size_t i = 0; i < length; i++) {
        const double value = series_value(series, metric, i);
        if (!isnan(value) && (i >= episode->first && i <= episode->last) == inside) {
            sum += value;
            count++;
        }
    }
    return count > 0 ? sum / (double)count : NAN;
}

double episode_mean(const struct node_series *series, enum metric metric,
                    const struct episode *episode)
{
    return mean_where(series, metric, episode->last + 1, episode, true);
}

double episode_mean_outside(const struct node_history *history, const struct node_series *series,
                            enum metric metric, const struct episode *episode)
{
    return mean_where(series, metric, history->length, episode, false);
}

static int compare_numbers(const void *left, const void *right)
{
    const double one = *(const double *)left;
    const double other = *(const double *)right;

    return (one > other) - (one < other);
}

double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_numbers);
    return values[(count - 1) / 2];
}
