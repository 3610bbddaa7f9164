/* File systems and thin pools that are full now, or will be soon at their present rate. */
#include <math.h>

#include "base/text.h"
#include "report/checks.h"

#define NEARLY_FULL 90.0 /* percent */
#define FULL 98.0
#define MOSTLY_USED 80.0

#define SOON (2 * HOUR)
#define SOON_IF_MOSTLY_USED DAY
#define VERY_SOON (15 * MINUTE)

/* The present rate is measured over the first of these times that shows steady growth. */
static const int64_t RATE_WINDOWS[] = {30 * MINUTE, 5 * MINUTE, MINUTE};

enum {
    RATE_PARTS = 3, /* use must grow in each, so that one large write is no trend */
};

static const struct space_kind {
    enum checked_measurement measurement;
    enum metric metric;
    const char *name;
    const char *advice;
} KINDS[] = {
    {OF_FILE_SYSTEM, METRIC_USED_PERCENT, "the file system",
     "Remove files, or extend the file system."},
    {OF_FILE_SYSTEM, METRIC_INODES_PERCENT, "the file system's inode table", "Remove small files."},
    {OF_MAPPER, METRIC_DATA_PERCENT, "the thin pool",
     "Extend the pool, or run fstrim on its volumes. Writes fail once it is full."},
    {OF_MAPPER, METRIC_METADATA_PERCENT, "the thin pool's metadata",
     "Extend it with \"lvextend --poolmetadatasize\"."},
};

/* The latest interval up to `interval` that has a value, or SIZE_MAX. */
static size_t known_at(const double *values, size_t interval)
{
    while (interval != SIZE_MAX && isnan(values[interval]))
        interval--;
    return interval;
}

/* The lowest growth in percent per interval among the parts of a window that ends at
 * `episode->last`. */
static double steady_growth(const double *values, size_t part_length, struct episode *episode)
{
    double lowest = INFINITY;
    size_t end = episode->last;

    for (size_t part = 0; part < RATE_PARTS; part++) {
        const size_t start = end >= part_length ? known_at(values, end - part_length) : SIZE_MAX;
        if (start == SIZE_MAX)
            return 0;
        lowest = fmin(lowest, (values[end] - values[start]) / (double)(end - start));
        end = start;
    }
    episode->first = end;
    return lowest;
}

/* INFINITY unless use grows steadily. In nanoseconds, as a double, since it may be centuries. */
static double time_until_full(const struct node_history *history, const double *values,
                              struct episode *episode)
{
    for (size_t i = 0; i < COUNT_OF(RATE_WINDOWS); i++) {
        const size_t part_length = (size_t)MAX(RATE_WINDOWS[i] / RATE_PARTS / history->width, 1);
        const double growth = steady_growth(values, part_length, episode);
        if (growth > 0)
            return fmax(100 - values[episode->last], 0) / growth * (double)history->width;
    }
    return INFINITY;
}

static void check_space(const struct node_history *history, const struct node_series *series,
                        const struct space_kind *kind, struct findings *findings)
{
    const double *values = series->values[kind->metric];
    struct episode episode = {.last = known_at(values, history->length - 1), .ongoing = true};
    const double used = values[episode.last];
    const double left = time_until_full(history, values, &episode);
    const bool fills_soon = left < (double)(used >= MOSTLY_USED ? SOON_IF_MOSTLY_USED : SOON);

    /* An image or a snapshot that is mounted read-only is full by design. */
    if (series_value(series, METRIC_READ_ONLY, episode.last) > 0)
        return;
    if (used >= NEARLY_FULL)
        episode_find(history, series, values, NEARLY_FULL, 0, &episode);
    else if (!fills_soon)
        return;

    const bool is_critical = used >= FULL || left < (double)VERY_SOON;
    struct buf *text =
        findings_add(findings, series, &episode, is_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING,
                     kind->advice);
    buf_format(text, "%s is %.1f%% full", kind->name, used);
    if (fills_soon && used < 100)
        buf_format(text, ", and at its present rate will be full in %s",
                   text_approx_duration((int64_t)left).text);
}

bool check_capacity(const struct node_history *history, struct findings *findings)
{
    bool has_data = false;

    for (const struct space_kind *kind = KINDS; kind < KINDS + COUNT_OF(KINDS); kind++) {
        const struct node_series *series = NULL;
        for (size_t at = 0;
             (series = node_history_next(history, kind->measurement, kind->metric, &at)) != NULL;) {
            has_data = true;
            if (series_is_current(history, series) && !findings_have(findings, series))
                check_space(history, series, kind, findings);
        }
    }
    return has_data;
}
