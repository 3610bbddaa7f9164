#include "collectors/linux/events/event_points.h"

#include <inttypes.h>

#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"kind", "What happened, such as io_error, reset or removed"},
    {"device", "The kernel's name for the whole device, such as sda or dm-3"},
    {"serial", "The drive's serial number, as in drivestat"},
    {"partition", "The partition, if the message names one"},
    {"volume", "The volume that the device is, as in iostat"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"count", GAUGE(NONE), "How often it happened in the second up to the timestamp",
     .adds_up = true},
    {"message", TEXT_FIELD, "The first line about it in that second"},
    {0},
};

const struct measurement EVENT_MEASUREMENTS[] = {
    {"kernel_event", "Faults that the kernel reports, and drives that come and go",
     TAG_LIST, FIELD_LIST},
    {0},
};
/* clang-format on */

struct event_point {
    struct series_key key;
    int64_t timestamp;
    uint64_t count;
    char *message;
};

static void free_point(void *value)
{
    struct event_point *point = value;

    buf_free(&point->key.text);
    free(point->message);
    free(point);
}

uint64_t event_points_add(struct event_points *points, struct collector *collector,
                          const struct kernel_event *event)
{
    const struct tag tags[] = {{"kind", EVENT_KIND_NAMES[event->kind]},
                               {"device", event->device},
                               {"serial", event->serial},
                               {"partition", event->partition},
                               {"volume", event->volume}};
    struct series_key series = {0};
    struct buf key = {0};

    point_key(collector, &series, "kernel_event", tags, COUNT_OF(tags));
    buf_format(&key, "%s %" PRId64, buf_text(&series.text), event->timestamp);
    struct event_point *point = map_get(&points->by_key, buf_span(&key));
    if (point == NULL) {
        point = xcalloc(1, sizeof *point);
        *point = (struct event_point){series, event->timestamp, 0, xstrdup(event->message)};
        map_put(&points->by_key, buf_span(&key), point);
        points->items =
            xgrow(points->items, points->count, &points->capacity, sizeof(struct event_point *));
        points->items[points->count++] = point;
    } else {
        buf_free(&series.text);
    }

    buf_format(&key, " %p", (const void *)event->pattern);
    uint64_t *count = map_get(&points->pattern_counts, buf_span(&key));
    if (count == NULL) {
        count = xcalloc(1, sizeof *count);
        map_put(&points->pattern_counts, buf_span(&key), count);
    }
    buf_free(&key);
    *count += event->count;
    const uint64_t rise = MAX(*count, point->count) - point->count;
    point->count += rise;
    return rise;
}

void event_points_write(struct event_points *points, struct collector *collector)
{
    for (size_t i = 0; i < points->count; i++) {
        const struct event_point *point = points->items[i];
        point_begin(collector, &point->key);
        point_unsigned(collector, "count", point->count);
        point_text(collector, "message", span_of(point->message));
        point_end_at(collector, point->timestamp);
    }
    map_free(&points->by_key, free_point);
    map_free(&points->pattern_counts, free);
    free(points->items);
    *points = (struct event_points){0};
}
