/*
 * A drive's peers are the other drives of its model that are active in the same interval. A peer
 * has a comparable load if it does nearly as much or more, with a similar mix of requests. A drive
 * with far higher latency than such peers is slow. If it does more than all its peers, its latency
 * may be only the wait in its queue, and it is overloaded.
 */
#include <math.h>

#include "report/checks.h"
#include "report/io_load.h"

#define LATENCY_FACTOR 3.0
#define MIN_DISK_LATENCY 20.0 /* milliseconds */
#define MIN_SSD_LATENCY 1.0
#define SLOW_TIME (30 * SECOND)
#define OVERLOADED_TIME LONGEST_CHECK_TIME

#define COMPARABLE_SHARE 0.75 /* of the drive's requests and bytes */
#define MAX_SIZE_RATIO 4.0    /* between their mean requests */
#define MAX_READ_SHARE_DIFFERENCE 0.3

/* A disk that is this busy can do no more, so one that does as much only has a longer queue. */
#define SATURATED_PERCENT 80.0

struct peer_drive {
    const struct node_series *series;
    char *model;
    bool is_ssd;
};

/* What the comparisons of one drive found, by interval. NAN where there was nothing to compare. */
struct peer_comparison {
    double slow[MAX_INTERVALS]; /* its latency, as a multiple of its peers' */
    double overloaded[MAX_INTERVALS];
    double peer_latency[MAX_INTERVALS];
    double peer_requests[MAX_INTERVALS];
    bool any;
};

struct drive_load {
    double requests;
    double bytes;
    double read_share;
};

static struct drive_load load_of(const struct node_series *series, size_t interval)
{
    const double requests = series_value(series, METRIC_REQUESTS, interval);

    return (struct drive_load){requests, series_value(series, METRIC_BYTES, interval),
                               series_value(series, METRIC_READS, interval) / requests};
}

static bool does_as_much(struct drive_load peer, struct drive_load own)
{
    return peer.requests >= COMPARABLE_SHARE * own.requests &&
           peer.bytes >= COMPARABLE_SHARE * own.bytes;
}

static bool has_similar_mix(struct drive_load peer, struct drive_load own)
{
    const double peer_size = peer.bytes / peer.requests;
    const double own_size = own.bytes / own.requests;

    return fmax(peer_size, own_size) <= MAX_SIZE_RATIO * fmin(peer_size, own_size) &&
           fabs(peer.read_share - own.read_share) <= MAX_READ_SHARE_DIFFERENCE;
}

/* Which peers a drive is compared with. */
enum peer_choice {
    PEERS_COMPARABLE,
    PEERS_LESS_BUSY,
};

static bool is_chosen(const struct peer_drive *drive, const struct node_series *peer,
                      size_t interval, enum peer_choice choice)
{
    const struct drive_load own = load_of(drive->series, interval);
    const struct drive_load other = load_of(peer, interval);
    const bool has_shorter_queue =
        !drive->is_ssd && own.requests >= other.requests &&
        series_value(peer, METRIC_UTILIZATION, interval) >= SATURATED_PERCENT;

    if (!does_as_much(other, own) || has_shorter_queue)
        return choice == PEERS_LESS_BUSY;
    return choice == PEERS_COMPARABLE && has_similar_mix(other, own);
}

/* Sets the medians of the chosen peers in an interval. False if there are none. */
static bool measure_peers(const struct peer_drive *drive, const struct peer_drive *group,
                          size_t size, size_t interval, enum peer_choice choice,
                          struct peer_comparison *comparison)
{
    double *latencies = xcalloc(2 * size, sizeof *latencies);
    double *requests = latencies + size;
    size_t count = 0;

    for (const struct peer_drive *peer = group; peer < group + size; peer++) {
        latencies[count] = io_latency(peer->series, interval);
        requests[count] = series_value(peer->series, METRIC_REQUESTS, interval);
        if (peer != drive && !isnan(latencies[count]) &&
            is_chosen(drive, peer->series, interval, choice))
            count++;
    }
    if (count > 0) {
        comparison->peer_latency[interval] = median_of(latencies, count);
        comparison->peer_requests[interval] = median_of(requests, count);
    }
    free(latencies);
    return count > 0;
}

static bool has_active_peer(const struct peer_drive *drive, const struct peer_drive *group,
                            size_t size, size_t interval)
{
    for (const struct peer_drive *peer = group; peer < group + size; peer++)
        if (peer != drive && !isnan(io_latency(peer->series, interval)))
            return true;
    return false;
}

static void compare(const struct peer_drive *drive, const struct peer_drive *group, size_t size,
                    size_t interval, struct peer_comparison *comparison)
{
    const double latency = io_latency(drive->series, interval);
    const bool is_known = !isnan(latency) && has_active_peer(drive, group, size, interval);

    comparison->slow[interval] = is_known ? 0 : NAN;
    comparison->overloaded[interval] = is_known ? 0 : NAN;
    comparison->any = comparison->any || is_known;
    if (!is_known || latency < (drive->is_ssd ? MIN_SSD_LATENCY : MIN_DISK_LATENCY))
        return;
    if (measure_peers(drive, group, size, interval, PEERS_COMPARABLE, comparison))
        comparison->slow[interval] = latency / comparison->peer_latency[interval];
    else if (measure_peers(drive, group, size, interval, PEERS_LESS_BUSY, comparison))
        comparison->overloaded[interval] = latency / comparison->peer_latency[interval];
}

/* The numbers are those of the episode's median interval, so that they belong together. */
static void add_numbers(const struct peer_drive *drive, const struct peer_comparison *comparison,
                        const double *factors, const struct episode *episode, struct buf *text)
{
    double sorted[MAX_INTERVALS];
    size_t count = 0;
    size_t typical = episode->first;

    for (size_t i = episode->first; i <= episode->last; i++)
        if (factors[i] >= LATENCY_FACTOR)
            sorted[count++] = factors[i];
    const double median = median_of(sorted, count);
    while (factors[typical] != median)
        typical++;
    buf_format(
        text,
        "%.1f ms a request at %.0f requests/s, while its peers take %.1f ms at %.0f requests/s",
        io_latency(drive->series, typical), series_value(drive->series, METRIC_REQUESTS, typical),
        comparison->peer_latency[typical], comparison->peer_requests[typical]);
}

typedef void comparison_reporter(const struct node_history *history, const struct peer_drive *drive,
                                 const struct peer_comparison *comparison,
                                 struct findings *findings);

static void report_slow(const struct node_history *history, const struct peer_drive *drive,
                        const struct peer_comparison *comparison, struct findings *findings)
{
    struct episode episode;

    if (!episode_find(history, drive->series, comparison->slow, LATENCY_FACTOR, SLOW_TIME,
                      &episode))
        return;
    struct buf *text = findings_add(
        findings, drive->series, &episode, SEVERITY_WARNING,
        "Check its SMART data, its cable and the kernel's log. Replace it if it stays slow.");
    buf_add_text(text, "the drive is slow: ");
    add_numbers(drive, comparison, comparison->slow, &episode, text);
}

static void report_overloaded(const struct node_history *history, const struct peer_drive *drive,
                              const struct peer_comparison *comparison, struct findings *findings)
{
    struct episode episode;

    if (episode_find(history, drive->series, comparison->slow, LATENCY_FACTOR, SLOW_TIME,
                     &episode) ||
        !episode_find(history, drive->series, comparison->overloaded, LATENCY_FACTOR,
                      OVERLOADED_TIME, &episode))
        return;
    struct buf *text = findings_add(
        findings, drive->series, &episode, SEVERITY_WARNING,
        "See who loads it with \"statspool top\", and move some of that to other drives.");
    buf_add_text(text, "the drive is overloaded: ");
    add_numbers(drive, comparison, comparison->overloaded, &episode, text);
    io_add_causes(history, &episode, text);
}

/* NULL if it is not known. */
static char *model_of(const struct node_history *history, const struct node_series *series)
{
    const struct node_series *hardware =
        node_history_find(history, OF_HARDWARE, series->subject, history->last);

    return series_tag(hardware != NULL ? hardware : series, "model");
}

static int compare_models(const void *left, const void *right)
{
    const struct peer_drive *one = left;
    const struct peer_drive *other = right;
    const int order = strcmp(one->model, other->model);

    return order != 0 ? order : strcmp(one->series->key, other->series->key);
}

static bool compare_drives(const struct node_history *history, comparison_reporter *report,
                           struct findings *findings)
{
    struct peer_drive *drives = xcalloc(history->count, sizeof *drives);
    const struct node_series *series = NULL;
    size_t count = 0;
    bool has_data = false;

    for (size_t at = 0;
         (series = node_history_next(history, OF_DRIVE, METRIC_WAIT_TIME, &at)) != NULL;) {
        char *model = model_of(history, series);
        if (model != NULL)
            drives[count++] =
                (struct peer_drive){series, model, series_tag_is(series, "ssd", "true")};
    }
    qsort(drives, count, sizeof *drives, compare_models);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(drives[end].model, drives[first].model) == 0)
            end++;
        for (size_t i = first; i < end; i++) {
            struct peer_comparison comparison = {0};
            for (size_t interval = 0; interval < history->length; interval++)
                compare(&drives[i], drives + first, end - first, interval, &comparison);
            report(history, &drives[i], &comparison, findings);
            has_data = has_data || comparison.any;
        }
    }
    for (size_t i = 0; i < count; i++)
        free(drives[i].model);
    free(drives);
    return has_data;
}

bool check_slow_drives(const struct node_history *history, struct findings *findings)
{
    return compare_drives(history, report_slow, findings);
}

bool check_overloaded_drives(const struct node_history *history, struct findings *findings)
{
    return compare_drives(history, report_overloaded, findings);
}
