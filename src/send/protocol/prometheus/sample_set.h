/*
 * The lines of a job as samples: by metric, and within a metric in time order. Each sample gets a
 * fate of its own, and a line gets the worst of its samples' fates once all have one.
 *
 * Times are milliseconds since 1970.
 */
#pragma once

#include "send/outcome.h"
#include "send/protocol/prometheus/metric_names.h"
#include "send/protocol/prometheus/write_request.h"

#define SAMPLE_COLLISION                                                        \
    "an earlier point has the same metric name, labels and millisecond, and a " \
    "Prometheus-compatible store keeps only one"

struct sample {
    uint64_t value; /* the bits of a double */
    uint32_t line;
    uint32_t link; /* while lines are read, its metric; then its first rival plus one, or 0 */
};

struct sample_line {
    struct sample_frame frame;
    int64_t time;
    uint32_t unsettled; /* samples */
    uint32_t strings;   /* fields, which have no sample */
    int32_t nanosecond; /* within its millisecond */
    enum fate worst;
};

/* One name with its labels. Its samples are settled from the ends; those between are pending. */
struct metric {
    const struct metric_name *name;
    uint32_t series; /* the first line that had it. Its labels are that line's */
    uint32_t record; /* in the metric log */
    uint32_t next;   /* in `samples` */
    uint32_t end;
    uint32_t doubt_end; /* those before this were in a request that may have been stored */
};

struct sample_set {
    struct outcome *outcome;
    struct metric_log *log;
    struct sample_line *lines;
    struct sample *samples;
    int64_t newest;        /* no sample is later */
    struct sample *rivals; /* have the metric and time of an earlier sample, and are not sent */
    size_t rival_count;
    size_t rival_capacity;
    struct metric *metrics; /* those of one series are neighbours */
    size_t metric_count;
    struct encoded_labels *series; /* of each distinct measurement and tags, in `labels` */
    size_t series_count;
    struct buf labels;
    struct metric_names names;
};

/* The pending samples of a metric, up to but not including `end`. */
struct run {
    uint32_t metric;
    uint32_t end;
};

/* Some runs, without their samples that are later than `until`. */
struct slice {
    const struct run *runs;
    size_t count;
    int64_t until;
};

/*
 * Fills a zeroed set, whose `outcome` and `log` are set, from spooled lines. It settles the lines
 * that no request can carry.
 */
void sample_set_read(struct sample_set *set, struct span text, int64_t now);

void sample_set_free(struct sample_set *set);

static inline int64_t sample_time(const struct sample_set *set, uint32_t sample)
{
    return set->lines[set->samples[sample].line].time;
}

/* The first pending sample of a metric that is later than `time`, or else its `end`. */
uint32_t sample_set_after(const struct sample_set *set, const struct metric *metric, int64_t time);

/* Settles a metric's pending samples: those before `end`, or those from `first` on. */
void sample_set_settle(struct sample_set *set, struct metric *metric, uint32_t end, enum fate fate);
void sample_set_settle_last(struct sample_set *set, struct metric *metric, uint32_t first,
                            enum fate fate);

/* Appends a metric as a series with the samples from `first` up to `end`. */
void sample_set_encode(const struct sample_set *set, const struct metric *metric, uint32_t first,
                       uint32_t end, struct buf *out);

/* The same with a stale marker at `time` for its only sample. */
void sample_set_encode_marker(const struct sample_set *set, const struct metric *metric,
                              int64_t time, struct buf *out);

/* How much of a request's size a metric takes with so many samples. */
size_t sample_set_size(const struct sample_set *set, const struct metric *metric, size_t samples);

/* The end of the samples that a slice has of one of its runs, or else the metric's `next`. */
uint32_t slice_end(const struct sample_set *set, struct slice slice, size_t index);

/* The size of a request for a slice. It stops counting once that is above `limit`. */
size_t slice_size(const struct sample_set *set, struct slice slice, size_t limit);

/* The time of its oldest sample that is later than `time`, or INT64_MAX. */
int64_t slice_oldest_after(const struct sample_set *set, struct slice slice, int64_t time);

/* The time of its newest sample that is not later than `time`, or NO_SAMPLE. */
int64_t slice_newest_until(const struct sample_set *set, struct slice slice, int64_t time);

static inline int64_t slice_oldest(const struct sample_set *set, struct slice slice)
{
    return slice_oldest_after(set, slice, NO_SAMPLE);
}

static inline int64_t slice_newest(const struct sample_set *set, struct slice slice)
{
    return slice_newest_until(set, slice, INT64_MAX);
}
