/* Points that are missing: those of a whole measurement, or those of one drive. */
#include <math.h>

#include "base/text.h"
#include "report/checks.h"

/* A restart of the agent leaves a shorter gap than this. */
#define MIN_GAP (20 * SECOND)

enum {
    MIN_MISSED_POINTS = 3,
};

/* Those that every node has all the time, the most frequent first. */
static const enum checked_measurement CONTINUOUS[] = {OF_CPU, OF_DRIVE, OF_INTERFACE, OF_HOST};

/* Other devices, such as rbd, nbd and md, come and go in normal operation. */
static const char *const DRIVE_NAMES[] = {"sd", "nvme", "vd", "xvd", "hd", "mmcblk", "pmem"};

/* Some series taken as one, with the shortest of their periods. */
struct merged_series {
    struct node_series series;
    uint32_t points[MAX_INTERVALS]; /* the most that any has */
};

/* Merges the series of a measurement that have this subject, or all if that is NULL. */
static void merge_series(const struct node_history *history, enum checked_measurement measurement,
                         const char *subject, struct merged_series *merged)
{
    struct node_series *all = &merged->series;

    *merged = (struct merged_series){.series.points = merged->points};
    for (size_t i = 0; i < history->count; i++) {
        const struct node_series *series = history->series[i];
        if (series->measurement != measurement ||
            (subject != NULL && strcmp(series->subject, subject) != 0))
            continue;
        for (size_t interval = 0; interval < history->length; interval++)
            all->points[interval] = MAX(all->points[interval], series->points[interval]);
        if (series->period > 0 && (all->period == 0 || series->period < all->period))
            all->period = series->period;
        all->last = MAX(all->last, series->last);
    }
}

static int64_t shortest_gap(const struct node_series *series)
{
    return MAX(MIN_GAP, MIN_MISSED_POINTS * MIN(series->period, INT64_MAX / MIN_MISSED_POINTS));
}

static bool is_reported(const struct findings *findings, const struct episode *gap)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct node_finding *known = &findings->items[i];
        if (known->check == findings->check && !known->episode.ongoing &&
            episodes_overlap(&known->episode, gap))
            return true;
    }
    return false;
}

static void find_gaps(const struct node_history *history, enum checked_measurement measurement,
                      const struct node_series *all, struct findings *findings)
{
    size_t previous = SIZE_MAX;

    for (size_t i = 0; i < history->length; i++) {
        if (all->points[i] == 0)
            continue;
        const struct episode gap = {
            previous + 1, i - 1,
            .duration = previous != SIZE_MAX ? (int64_t)(i - previous - 1) * history->width : 0};
        previous = i;
        if (gap.duration < shortest_gap(all) || is_reported(findings, &gap))
            continue;
        buf_format(findings_add(findings, NULL, &gap, SEVERITY_WARNING,
                                "See the system's log for a reboot, a stop of the agent, a full "
                                "spool or a step of the clock."),
                   "a gap: the history has no points of %s for %s", MEASUREMENTS[measurement].name,
                   text_approx_duration(gap.duration).text);
    }
}

/* `end` is the latest point of any continuous measurement, so the agent was running until then. */
static void find_stop(const struct node_history *history, enum checked_measurement measurement,
                      const struct node_series *all, int64_t end, struct findings *findings)
{
    if (end - all->last - PUBLISHING_LAG < shortest_gap(all))
        return;
    const struct episode silence = {node_history_interval(history, all->last), history->length - 1,
                                    .ongoing = true};
    buf_format(findings_add(findings, NULL, &silence, SEVERITY_WARNING,
                            "Unless it was switched off, run \"statspool status\" for the cause."),
               "%s has stopped: it has had no points for %s, while other collectors go on",
               MEASUREMENTS[measurement].name, text_approx_duration(end - all->last).text);
}

bool check_gaps(const struct node_history *history, struct findings *findings)
{
    struct merged_series merged[COUNT_OF(CONTINUOUS)];
    int64_t end = 0;
    bool has_data = false;

    for (size_t i = 0; i < COUNT_OF(CONTINUOUS); i++) {
        merge_series(history, CONTINUOUS[i], NULL, &merged[i]);
        end = MAX(end, merged[i].series.last);
    }
    for (size_t i = 0; i < COUNT_OF(CONTINUOUS); i++) {
        if (merged[i].series.period == 0)
            continue;
        has_data = true;
        find_gaps(history, CONTINUOUS[i], &merged[i].series, findings);
        find_stop(history, CONTINUOUS[i], &merged[i].series, end, findings);
    }
    return has_data;
}

static bool has_drive_name(const struct node_series *series)
{
    for (size_t i = 0; i < COUNT_OF(DRIVE_NAMES); i++)
        if (strncmp(series->subject, DRIVE_NAMES[i], strlen(DRIVE_NAMES[i])) == 0)
            return true;
    return false;
}

/* The time after a drive's first point in which other drives have points, and it has none. */
static bool find_absence(const struct node_history *history, const struct node_series *all,
                         const char *drive, struct episode *absence)
{
    struct merged_series own;
    double absent[MAX_INTERVALS];
    bool seen = false;

    merge_series(history, OF_DRIVE, drive, &own);
    for (size_t i = 0; i < history->length; i++) {
        seen = seen || own.points[i] > 0;
        absent[i] = seen && all->points[i] > 0 ? (double)(own.points[i] == 0) : NAN;
    }
    return episode_find(history, all, absent, 1, shortest_gap(all), absence);
}

/* A drive that drivestat still sees was only taken out of diskiostat's settings. */
static bool is_still_listed(const struct node_history *history, const char *drive,
                            const struct episode *absence)
{
    struct merged_series hardware;

    merge_series(history, OF_HARDWARE, drive, &hardware);
    for (size_t i = absence->first + 1; i < absence->last; i++)
        if (hardware.points[i] > 0)
            return true;
    return false;
}

bool check_vanished_drives(const struct node_history *history, struct findings *findings)
{
    struct merged_series all;
    struct episode absence;

    merge_series(history, OF_DRIVE, NULL, &all);
    for (size_t i = 0; i < history->count; i++) {
        const struct node_series *drive = history->series[i];
        if (drive->measurement != OF_DRIVE || !has_drive_name(drive) ||
            drive != node_history_find(history, OF_DRIVE, drive->subject, history->last) ||
            !find_absence(history, &all.series, drive->subject, &absence) ||
            is_still_listed(history, drive->subject, &absence))
            continue;
        buf_add_text(findings_add(findings, drive, &absence,
                                  absence.ongoing ? SEVERITY_CRITICAL : SEVERITY_WARNING,
                                  "Unless it was removed on purpose, see the kernel's log, and "
                                  "check its slot and cable."),
                     "the drive has vanished: the kernel no longer lists it");
    }
    return all.series.period > 0;
}
