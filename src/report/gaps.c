/* Times between two points of a measurement in which none of its series has any. */
#include "base/text.h"
#include "report/checks.h"

/* A restart of the agent leaves a shorter gap than this. */
#define MIN_GAP (20 * SECOND)

enum {
    MIN_MISSED_POINTS = 3,
};

/* Those that every node has all the time, the most frequent first. */
static const enum measurement CONTINUOUS[] = {OF_CPU, OF_DRIVE, OF_INTERFACE, OF_HOST};

/* Marks the intervals that have points. Returns the series with the shortest period, or NULL. */
static const struct node_series *mark_points(const struct node_history *history,
                                             enum measurement measurement, bool *has_points)
{
    const struct node_series *most_frequent = NULL;

    for (size_t i = 0; i < history->count; i++) {
        const struct node_series *series = history->series[i];
        if (series->measurement != measurement)
            continue;
        for (size_t interval = 0; interval < history->length; interval++)
            has_points[interval] = has_points[interval] || series->points[interval] > 0;
        if (series->period > 0 && (most_frequent == NULL || series->period < most_frequent->period))
            most_frequent = series;
    }
    return most_frequent;
}

static bool is_reported(const struct findings *findings, const struct episode *gap)
{
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i].check == findings->check &&
            episodes_overlap(&findings->items[i].episode, gap))
            return true;
    return false;
}

static bool check_measurement(const struct node_history *history, enum measurement measurement,
                              struct findings *findings)
{
    bool has_points[MAX_INTERVALS] = {0};
    const struct node_series *series = mark_points(history, measurement, has_points);
    size_t previous = SIZE_MAX;

    for (size_t i = 0; series != NULL && i < history->length; i++) {
        if (!has_points[i])
            continue;
        const struct episode gap = {
            previous + 1, i - 1,
            .duration = previous != SIZE_MAX ? (int64_t)(i - previous - 1) * history->width : 0};
        previous = i;
        if (gap.duration < MIN_GAP || gap.duration / MIN_MISSED_POINTS < series->period ||
            is_reported(findings, &gap))
            continue;
        buf_format(findings_add(findings, NULL, &gap, SEVERITY_WARNING,
                                "See the system's log for a reboot, a stop of the agent, a full "
                                "spool or a step of the clock."),
                   "a gap: the history has no points of %s for %s", MEASUREMENTS[measurement].name,
                   text_approx_duration(gap.duration).text);
    }
    return series != NULL;
}

bool check_gaps(const struct node_history *history, struct findings *findings)
{
    bool has_data = false;

    for (size_t i = 0; i < COUNT_OF(CONTINUOUS); i++)
        if (check_measurement(history, CONTINUOUS[i], findings))
            has_data = true;
    return has_data;
}
