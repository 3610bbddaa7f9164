#include "report/io_load.h"

#include <math.h>

#include "base/text.h"

/* For comparing loads, a request counts as much as transferring this many bytes. */
#define BYTES_PER_REQUEST (64.0 * 1024)

#define MIN_GROWTH 2.0

/* A rise is named if it is at least this share of the largest. */
#define MIN_SHARE_OF_LARGEST 0.2

/* A cgroup includes its descendants, so it gives way to one that has this share of its rise. */
#define DESCENDANT_SHARE 0.5

enum {
    MAX_NAMED = 3,
};

struct load_rise {
    const struct node_series *series;
    double amount; /* in requests a second, with bytes counted as requests */
};

double io_latency(const struct node_series *device, size_t interval)
{
    const double requests = series_value(device, METRIC_REQUESTS, interval);

    return requests >= MIN_ACTIVE_REQUESTS
               ? series_value(device, METRIC_WAIT_TIME, interval) / requests
               : NAN;
}

double io_episode_latency(const struct node_series *device, const struct episode *episode)
{
    return episode_mean(device, METRIC_WAIT_TIME, episode) /
           episode_mean(device, METRIC_REQUESTS, episode);
}

/* A series that has no points outside the episode had no load there. */
static double usual(const struct node_history *history, const struct node_series *series,
                    enum metric metric, const struct episode *episode)
{
    return fmax(episode_mean_outside(history, series, metric, episode), 0);
}

static double rise_of(const struct node_history *history, const struct node_series *series,
                      const struct episode *episode)
{
    const double during = episode_mean(series, METRIC_REQUESTS, episode) +
                          episode_mean(series, METRIC_BYTES, episode) / BYTES_PER_REQUEST;
    const double before = usual(history, series, METRIC_REQUESTS, episode) +
                          usual(history, series, METRIC_BYTES, episode) / BYTES_PER_REQUEST;

    return during >= MIN_GROWTH * before ? during - before : 0;
}

static int compare_rises(const void *left, const void *right)
{
    const double one = ((const struct load_rise *)left)->amount;
    const double other = ((const struct load_rise *)right)->amount;

    return (one < other) - (one > other);
}

static bool gives_way(const struct load_rise *cgroup, const struct load_rise *rises, size_t count)
{
    const char *path = strcmp(cgroup->series->subject, "/") != 0 ? cgroup->series->subject : "";

    for (size_t i = 0; i < count && rises[i].amount >= DESCENDANT_SHARE * cgroup->amount; i++) {
        struct span rest = span_of(rises[i].series->subject);
        if (&rises[i] != cgroup && span_strip_prefix(&rest, path) && span_strip_prefix(&rest, "/"))
            return true;
    }
    return false;
}

static struct short_text size_text(double bytes)
{
    return text_approx_size((uint64_t)fmin(fmax(bytes, 0), (double)INT64_MAX));
}

static void add_rises(const struct node_history *history, enum checked_measurement measurement,
                      const struct episode *episode, struct buf *text)
{
    struct load_rise *rises = xcalloc(history->count, sizeof *rises);
    const struct node_series *series = NULL;
    size_t count = 0;
    size_t named = 0;

    for (size_t at = 0;
         (series = node_history_next(history, measurement, METRIC_REQUESTS, &at)) != NULL;) {
        rises[count] = (struct load_rise){series, rise_of(history, series, episode)};
        count += rises[count].amount >= MIN_ACTIVE_REQUESTS ? 1 : 0;
    }
    qsort(rises, count, sizeof *rises, compare_rises);
    for (size_t i = 0; i < count && named < MAX_NAMED &&
                       rises[i].amount >= MIN_SHARE_OF_LARGEST * rises[0].amount;
         i++) {
        if (measurement == OF_CGROUP && gives_way(&rises[i], rises, count))
            continue;
        series = rises[i].series;
        buf_format(text,
                   "; the load of %s %s rose from %.0f to %.0f requests/s and from %s/s to %s/s",
                   measurement == OF_CGROUP ? "cgroup" : "volume", series->subject,
                   usual(history, series, METRIC_REQUESTS, episode),
                   episode_mean(series, METRIC_REQUESTS, episode),
                   size_text(usual(history, series, METRIC_BYTES, episode)).text,
                   size_text(episode_mean(series, METRIC_BYTES, episode)).text);
        named++;
    }
    free(rises);
}

static void add_rebuilds(const struct node_history *history, enum checked_measurement measurement,
                         const struct episode *episode, struct buf *text)
{
    const struct node_series *array = NULL;

    for (size_t at = 0;
         (array = node_history_next(history, measurement, METRIC_SYNC_PERCENT, &at)) != NULL;) {
        const double percent = episode_mean(array, METRIC_SYNC_PERCENT, episode);
        if (percent < 100)
            buf_format(text,
                       "; a rebuild or check of %s was running (%.0f%% done), which may explain it",
                       array->subject, percent);
    }
}

void io_add_causes(const struct node_history *history, const struct episode *episode,
                   struct buf *text)
{
    add_rebuilds(history, OF_ARRAY, episode, text);
    add_rebuilds(history, OF_MAPPER, episode, text);
    /* With no other time to compare with, every load would look new. */
    if (episode->first == 0 && episode->last + 1 == history->length)
        return;
    add_rises(history, OF_VOLUME, episode, text);
    add_rises(history, OF_CGROUP, episode, text);
}
