/* The measurement kernel_event, and the merging of events into one point for each second. */
#pragma once

#include "base/containers/map.h"
#include "collectors/linux/events/patterns.h"
#include "pipeline/collector.h"

extern const struct measurement EVENT_MEASUREMENTS[];

/* Each tag is NULL where it is not known. */
struct kernel_event {
    enum event_kind kind;
    int64_t timestamp;
    const char *device;
    const char *partition;
    const char *volume;
    const char *serial;
    const struct message_pattern *pattern; /* NULL if it is not from the log */
    uint64_t count;
    const char *message;
};

/* A zeroed one is empty. */
struct event_points {
    struct event_point **items;
    size_t count;
    size_t capacity;
    struct map by_key;
    struct map pattern_counts; /* by a point's key and a pattern */
};

/*
 * Adds a copy of an event to the point of its time and tags, and returns by how much that raised
 * the point's count. One fault makes several lines, each of another pattern, so a point has the
 * count of its most frequent pattern.
 */
uint64_t event_points_add(struct event_points *points, struct collector *collector,
                          const struct kernel_event *event);

/* Writes the points in the order of their first events, and leaves the set empty. */
void event_points_write(struct event_points *points, struct collector *collector);
