#include "report/node_history.h"

#include <math.h>

#include "base/text.h"

#define HOST_TAG "hostname"

/* Later timestamps are left out, so that no difference or sum of two can overflow. */
#define MAX_TIMESTAMP (INT64_MAX / 2)

/*
 * A few points from long before the rest, as from a clock that was not yet set, would widen every
 * interval. So the range starts after a gap that is this long for each MIN_WIDTH of data before it.
 */
#define STRAY_GAP (15 * MINUTE)

struct host_extent {
    uint64_t points;
    int64_t filled; /* intervals of MIN_WIDTH that have points */
    int64_t first;
    int64_t last;
};

struct host_choice {
    const char *preferred;
    struct span name;
    const struct host_extent *extent;
};

/* With its escapes. It is empty if there is no such tag. */
static struct span find_tag(struct span key, const char *name)
{
    struct span tags = span_after(key, line_measurement(key).length);

    for (struct span tag, value; line_next_tag(&tags, &tag, &value);)
        if (span_is(tag, name))
            return value;
    return span_of("");
}

char *series_tag(const struct node_series *series, const char *name)
{
    struct buf plain = {0};

    line_add_unescaped(&plain, find_tag(span_of(series->key), name));
    char *value = plain.length > 0 ? text_printable(buf_text(&plain)) : NULL;
    buf_free(&plain);
    return value;
}

bool series_tag_is(const struct node_series *series, const char *name, const char *value)
{
    return span_is(find_tag(span_of(series->key), name), value);
}

double series_value(const struct node_series *series, enum metric metric, size_t interval)
{
    return series->values[metric] != NULL ? series->values[metric][interval] : NAN;
}

bool series_is_current(const struct node_history *history, const struct node_series *series)
{
    return series->period == 0 || history->last - series->last - PUBLISHING_LAG <= series->period;
}

/* The first pass */

void node_history_scan(struct node_history *history, const struct line *line)
{
    enum checked_measurement measurement;

    if (!measurement_find(line->measurement, &measurement) || line->timestamp < 0 ||
        line->timestamp > MAX_TIMESTAMP)
        return;
    const struct span name = find_tag(line->key, HOST_TAG);
    struct host_extent *host = map_get(&history->hosts, name);
    if (host == NULL) {
        host = xcalloc(1, sizeof *host);
        map_put(&history->hosts, name, host);
    }
    if (host->points == 0 || (line->timestamp - host->last) / STRAY_GAP >= host->filled)
        *host =
            (struct host_extent){.filled = 1, .first = line->timestamp, .last = line->timestamp};
    if (line->timestamp / MIN_WIDTH > host->last / MIN_WIDTH)
        host->filled++;
    host->points++;
    host->first = MIN(host->first, line->timestamp);
    host->last = MAX(host->last, line->timestamp);
}

static bool consider_host(struct span name, void *value, void *context)
{
    const struct host_extent *extent = value;
    struct host_choice *choice = context;

    if (choice->extent == NULL || span_is(name, choice->preferred) ||
        (!span_is(choice->name, choice->preferred) && extent->points > choice->extent->points)) {
        choice->name = name;
        choice->extent = extent;
    }
    return true;
}

bool node_history_begin(struct node_history *history, const char *preferred_host)
{
    struct host_choice choice = {preferred_host};

    map_filter(&history->hosts, consider_host, &choice);
    if (choice.extent == NULL)
        return false;
    history->host = xstrndup(choice.name.data, choice.name.length);
    history->first = choice.extent->first;
    history->last = choice.extent->last;
    history->width = MIN_WIDTH;
    while (history->last / history->width - history->first / history->width >= MAX_INTERVALS)
        history->width *= 2;
    history->start = history->first - history->first % history->width;
    history->length = (size_t)((history->last - history->start) / history->width) + 1;
    return true;
}

/* The second pass */

/* NULL if the line is not for the checks. */
static struct node_series *get_series(struct node_history *history, const struct line *line)
{
    struct node_series *series = map_get(&history->by_key, line->key);
    enum checked_measurement measurement;

    if (series != NULL || !measurement_find(line->measurement, &measurement) ||
        !span_is(find_tag(line->key, HOST_TAG), history->host))
        return series;

    const struct measurement_info *info = &MEASUREMENTS[measurement];
    series = xcalloc(1, sizeof *series);
    series->measurement = measurement;
    series->key = xstrndup(line->key.data, line->key.length);
    for (size_t i = 0; i < COUNT_OF(info->subject_tags) && series->subject == NULL; i++)
        if (info->subject_tags[i] != NULL)
            series->subject = series_tag(series, info->subject_tags[i]);
    if (series->subject == NULL)
        series->subject = xstrdup(info->name);
    series->first = line->timestamp;
    series->last = line->timestamp;
    series->points = xcalloc(history->length, sizeof *series->points);
    map_put(&history->by_key, line->key, series);
    history->series =
        xgrow(history->series, history->count, &history->capacity, sizeof(struct node_series *));
    history->series[history->count++] = series;
    return series;
}

static double *new_values(size_t length)
{
    double *values = xcalloc(length, sizeof *values);

    for (size_t i = 0; i < length; i++)
        values[i] = NAN;
    return values;
}

/* A mean is a sum until node_history_finish. */
static double summarize(enum summary summary, double so_far, double value)
{
    if (summary == SUMMARY_MEAN)
        return isnan(so_far) ? value : so_far + value;
    return summary == SUMMARY_MIN ? fmin(so_far, value) : fmax(so_far, value);
}

static void add_values(const struct node_history *history, struct node_series *series,
                       size_t interval, const double values[METRIC_COUNT])
{
    series->points[interval]++;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (history->summaries[metric] == SUMMARY_NONE || !isfinite(values[metric]))
            continue;
        if (series->values[metric] == NULL)
            series->values[metric] = new_values(history->length);
        double *value = &series->values[metric][interval];
        *value = summarize(history->summaries[metric], *value, values[metric]);
    }
}

void node_history_add(struct node_history *history, const struct line *line)
{
    double values[METRIC_COUNT];

    if (line->timestamp < 0 || line->timestamp > history->last)
        return;
    struct node_series *series = get_series(history, line);
    if (series == NULL)
        return;

    const int64_t step = line->timestamp - series->last;
    if (step > 0 && (series->period == 0 || step < series->period))
        series->period = step;
    series->first = MIN(series->first, line->timestamp);
    series->last = MAX(series->last, line->timestamp);
    if (line->timestamp >= history->first) {
        metrics_read(line->fields, values);
        add_values(history, series, node_history_interval(history, line->timestamp), values);
        return;
    }
    if (series->earlier == NULL)
        series->earlier = new_values(METRIC_COUNT);
    metrics_read(line->fields, series->earlier);
    series->first = line->timestamp;
}

void node_history_finish(struct node_history *history)
{
    for (size_t i = 0; i < history->count; i++) {
        struct node_series *series = history->series[i];
        if (series->last < history->first && series->period == 0)
            series->period = history->periods[series->measurement];
        if (series->last < history->first && series_is_current(history, series))
            add_values(history, series, 0, series->earlier);
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
            if (history->summaries[metric] != SUMMARY_MEAN || series->values[metric] == NULL)
                continue;
            for (size_t interval = 0; interval < history->length; interval++)
                series->values[metric][interval] /= MAX(series->points[interval], 1);
        }
    }
}

void node_history_free(struct node_history *history)
{
    for (size_t i = 0; i < history->count; i++) {
        struct node_series *series = history->series[i];
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            free(series->values[metric]);
        free(series->earlier);
        free(series->points);
        free(series->subject);
        free(series->key);
        free(series);
    }
    free(history->series);
    free(history->host);
    map_free(&history->by_key, NULL);
    map_free(&history->hosts, free);
    *history = (struct node_history){0};
}

/* Reading it */

const struct node_series *node_history_next(const struct node_history *history,
                                            enum checked_measurement measurement,
                                            enum metric metric, size_t *position)
{
    while (*position < history->count) {
        const struct node_series *series = history->series[(*position)++];
        if (series->measurement == measurement && series->values[metric] != NULL)
            return series;
    }
    return NULL;
}

const struct node_series *node_history_find(const struct node_history *history,
                                            enum checked_measurement measurement,
                                            const char *subject, int64_t time)
{
    const struct node_series *found = NULL;

    for (size_t i = 0; i < history->count; i++) {
        const struct node_series *series = history->series[i];
        if (series->measurement == measurement && strcmp(series->subject, subject) == 0 &&
            (found == NULL || (series->first <= time && series->last > found->last)))
            found = series;
    }
    return found;
}

size_t node_history_interval(const struct node_history *history, int64_t time)
{
    return (size_t)(MAX(time - history->start, 0) / history->width);
}

int64_t node_history_time(const struct node_history *history, size_t interval)
{
    return MIN(MAX(history->start + (int64_t)interval * history->width, history->first),
               history->last);
}
