/*
 * A spike is a time in which a device's latency is far above its own median. One cause often hits
 * many devices, so spikes at the same time make one finding, on the worst drive, or if no drive has
 * one, on the worst volume. A spike during an earlier finding on a drive is put down to that.
 */
#include <math.h>

#include "report/checks.h"
#include "report/io_load.h"

#define SPIKE_FACTOR 5.0
#define MIN_SSD_SPIKE 5.0 /* milliseconds */
#define MIN_OTHER_SPIKE 50.0
#define SPIKE_TIME (15 * SECOND)
#define MIN_ACTIVE_TIME MINUTE

struct spike {
    const struct node_series *series;
    struct episode episode;
    double usual; /* latency */
    double latency;
};

/* Leaves `spike->series` NULL if there is none. Returns whether the device was active for long
 * enough. */
static bool find_spike(const struct node_history *history, const struct node_series *series,
                       struct spike *spike)
{
    const double floor = series_tag_is(series, "ssd", "true") ? MIN_SSD_SPIKE : MIN_OTHER_SPIKE;
    double latencies[MAX_INTERVALS];
    double known[MAX_INTERVALS];
    size_t count = 0;

    for (size_t i = 0; i < history->length; i++) {
        latencies[i] = io_latency(series, i);
        if (!isnan(latencies[i]))
            known[count++] = latencies[i];
    }
    if (count == 0 || (int64_t)count < MIN_ACTIVE_TIME / MAX(history->width, series->period))
        return false;
    spike->usual = median_of(known, count);
    if (episode_find(history, series, latencies, fmax(SPIKE_FACTOR * spike->usual, floor),
                     SPIKE_TIME, &spike->episode)) {
        spike->series = series;
        spike->latency = io_episode_latency(series, &spike->episode);
    }
    return true;
}

static bool is_drive(const struct node_series *series)
{
    return series->measurement == OF_DRIVE && !series_tag_is(series, "stacked", "true");
}

static int compare_spikes(const void *left, const void *right)
{
    const struct spike *one = left;
    const struct spike *other = right;

    if (is_drive(one->series) != is_drive(other->series))
        return is_drive(one->series) ? -1 : 1;
    return (one->latency < other->latency) - (one->latency > other->latency);
}

/* A drive's fault explains its own spike and those of the volumes, but not another drive's. */
static bool is_explained(const struct findings *findings, const struct spike *spike)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct node_finding *known = &findings->items[i];
        const bool is_spike = known->check == findings->check;
        const bool is_cause =
            known->series == spike->series || (is_drive(known->series) && !is_drive(spike->series));
        if ((is_spike || is_cause) && episodes_overlap(&known->episode, &spike->episode))
            return true;
    }
    return false;
}

static void report_spike(const struct node_history *history, const struct spike *spike,
                         const struct spike *end, struct findings *findings)
{
    struct buf *text = findings_add(
        findings, spike->series, &spike->episode, SEVERITY_WARNING,
        "Limit or move the load that rose. If none did, check the device and its controller.");
    size_t others = 0;

    buf_format(text, "latency spiked to %.1f ms a request, from its usual %.1f ms", spike->latency,
               spike->usual);
    for (const struct spike *other = spike + 1; other < end; other++)
        others += episodes_overlap(&spike->episode, &other->episode) ? 1 : 0;
    if (others > 0)
        buf_format(text, ", and on %zu other %s too", others, others == 1 ? "device" : "devices");
    io_add_causes(history, &spike->episode, text);
}

bool check_latency_spikes(const struct node_history *history, struct findings *findings)
{
    struct spike *spikes = xcalloc(history->count, sizeof *spikes);
    size_t count = 0;
    bool has_data = false;

    for (size_t i = 0; i < history->count; i++) {
        const struct node_series *series = history->series[i];
        if (series->values[METRIC_WAIT_TIME] == NULL ||
            !find_spike(history, series, &spikes[count]))
            continue;
        has_data = true;
        count += spikes[count].series != NULL ? 1 : 0;
    }
    qsort(spikes, count, sizeof *spikes, compare_spikes);
    for (size_t i = 0; i < count; i++)
        if (!is_explained(findings, &spikes[i]))
            report_spike(history, &spikes[i], spikes + count, findings);
    free(spikes);
    return has_data;
}
