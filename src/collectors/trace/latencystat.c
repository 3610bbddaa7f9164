/* latencystat: the errors and the distribution of latency of each drive, array and volume. */
#include <inttypes.h>

#include "collectors/trace/histogram.h"
#include "collectors/trace/latency_tracer.h"
#include "collectors/trace/trace.h"
#include "host/topology.h"
#include "host/volumes.h"
#include "pipeline/instance_table.h"
#include "pipeline/point.h"
#include "probe/source/block/device_names.h"
#include "probe/source/block/stalled_devices.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"device", "The kernel's name, such as sda or dm-3"},
    {"volume", "Where it has one: the name that iostat gives it"},
    {0},
};

static const struct field_info FIELDS[] = {
    {"reads", RATE(PER_SECOND), "Reads that ended, failed ones too"},
    {"writes", RATE(PER_SECOND), "The same for writes"},
    {"errors", RUNNING_TOTAL(NONE),
     "Reads, writes and flushes that failed, since the collector began to watch it"},
    {"read_p50", GAUGE(MILLISECONDS), "The median time of a read. No percentile is given with none"},
    {"read_p99", GAUGE(MILLISECONDS), "The time that 99 % of reads stayed within"},
    {"read_p999", GAUGE(MILLISECONDS), "The same for 99.9 %"},
    {"read_max", GAUGE(MILLISECONDS), "The longest read"},
    {"write_p50", GAUGE(MILLISECONDS), "The median time of a write"},
    {"write_p99", GAUGE(MILLISECONDS), "The time that 99 % of writes stayed within"},
    {"write_p999", GAUGE(MILLISECONDS), "The same for 99.9 %"},
    {"write_max", GAUGE(MILLISECONDS), "The longest write"},
    {"queue_p99", GAUGE(MILLISECONDS),
     "The time before the driver that 99 % stayed within. Only for a device with a request queue"},
    {"oldest", GAUGE(MILLISECONDS), "The age of the oldest operation in flight; 0 with none"},
    {"over_10ms", RATE(PER_SECOND), "Reads and writes that took more than 10 ms"},
    {"over_100ms", RATE(PER_SECOND), "Those of them that took more than 100 ms"},
    {"over_1s", RATE(PER_SECOND), "Those of them that took more than a second"},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"latencystat", "The errors and the latency of each drive, array and volume",
     TAG_LIST, FIELDS},
    {0},
};
/* clang-format on */

/* The histograms count to 2^32, which no device reaches in this time. */
#define INTERVAL_LIMIT (10 * MINUTE)

#define OVERFLOW_TOPIC "timing"

/* A busy node leaves a few operations untimed by chance. One in this many would blur `p999`. */
#define OVERFLOW_SHARE 1000

static const struct {
    unsigned per_thousand;
    const char *names[DIRECTION_COUNT];
} PERCENTILES[] = {
    {500, {"read_p50", "write_p50"}},
    {990, {"read_p99", "write_p99"}},
    {999, {"read_p999", "write_p999"}},
    {1000, {"read_max", "write_max"}},
};

static const char *const SLOW_FIELDS[SLOW_CLASS_COUNT] = {
    [OVER_10MS] = "over_10ms", [OVER_100MS] = "over_100ms", [OVER_1S] = "over_1s"};

static const struct device_counts NO_COUNTS;

struct timed_device {
    struct instance_entry entry; /* it is reported while it has a key */
    uint32_t number;
    bool is_new;                  /* at the last sample, when sysfs may not have shown it yet */
    bool is_watched;              /* the kernel counts for it */
    int64_t earliest;             /* in this sample: the start of its oldest operation in flight */
    struct device_counts *counts; /* at the last sample; NULL while they are all 0 */
};

struct latencystat {
    struct latency_tracer *tracer;
    struct instance_table devices;
    struct map by_number; /* those that are watched */
    struct stalled_devices stalled;
    struct volumes volumes;
    uint64_t overflows;
    uint64_t timed; /* operations, in this sample */
};

static struct span key_of(const uint32_t *number)
{
    return (struct span){(const char *)number, sizeof *number};
}

static void unwatch(struct latencystat *state, struct timed_device *device)
{
    if (!device->is_watched)
        return;
    latency_tracer_unwatch(state->tracer, device->number);
    map_remove(&state->by_number, key_of(&device->number));
    free(device->counts);
    device->counts = NULL;
    device->is_watched = false;
}

static void release_device(void *device, void *state)
{
    unwatch(state, device);
}

static bool watch(struct latencystat *state, struct timed_device *device, struct error *error)
{
    /* A listing that was read while devices came and went can have a number twice. */
    if (map_get(&state->by_number, key_of(&device->number)) != NULL)
        return true;
    if (!latency_tracer_watch(state->tracer, device->number, error))
        return false;
    map_put(&state->by_number, key_of(&device->number), device);
    device->is_watched = true;
    return true;
}

/* The paths of an NVMe namespace are left out, as in diskiostat. */
static bool is_reported(struct collector *collector, const char *name, const char *volume)
{
    const struct collector_spec *spec = collector->spec;
    char *head = nvme_path_head(name);
    const bool is_path = head != NULL;

    free(head);
    if (is_path || strlist_matches(&spec->exclude, name) ||
        (volume != NULL && strlist_matches(&spec->exclude, volume)))
        return false;
    return (strlist_matches(&spec->include, name) ||
            (volume != NULL && strlist_matches(&spec->include, volume))) &&
           device_is_disk(collector->root, name);
}

static void update_key(struct collector *collector, struct timed_device *device)
{
    struct latencystat *state = collector->state;
    const char *name = device->entry.name;
    const char *volume = volumes_name(&state->volumes, name);
    const struct tag tags[] = {{"device", name}, {"volume", volume}};
    struct series_key key = {0};

    if (is_reported(collector, name, volume))
        point_key(collector, &key, "latencystat", tags, COUNT_OF(tags));
    /* Device numbers are reused, and one volume's errors must not pass to the next. */
    if (!span_equal(buf_span(&key.text), buf_span(&device->entry.key.text)))
        unwatch(state, device);
    buf_free(&device->entry.key.text);
    device->entry.key = key;
}

static void list_device(struct collector *collector, struct span row, bool keys_stale)
{
    struct latencystat *state = collector->state;
    uint64_t parts[2];
    struct span name;

    if (span_next_numbers(&row, parts, COUNT_OF(parts)) != COUNT_OF(parts) ||
        !span_next_word(&row, &name))
        return;
    struct timed_device *device = instance_table_get(&state->devices, name);
    if (device == NULL)
        return;
    const uint32_t number = (uint32_t)(parts[0] << DEVICE_MINOR_BITS | parts[1]);
    const bool is_new = !device->entry.known || device->number != number;
    if (is_new)
        unwatch(state, device);
    device->number = number;
    if (is_new || device->is_new || keys_stale)
        update_key(collector, device);
    device->is_new = is_new;
    device->earliest = collector->tick.mono;
}

static bool list_devices(struct collector *collector, struct error *error)
{
    struct latencystat *state = collector->state;

    stalled_devices_update(&state->stalled, collector->root);
    if (state->stalled.error.text[0] != '\0') {
        *error = state->stalled.error;
        return false;
    }
    const bool keys_stale = volumes_refresh(&state->volumes, collector->root);
    instance_table_begin(&state->devices, collector->tick.mono);
    for (struct span rows = buf_span(&state->stalled.text), row; span_next(&rows, '\n', &row);)
        list_device(collector, row, keys_stale);
    instance_table_end(&state->devices);
    return true;
}

static int64_t *earliest_of(uint32_t number, void *owner)
{
    const struct latencystat *state = owner;
    struct timed_device *device = map_get(&state->by_number, key_of(&number));

    return device != NULL ? &device->earliest : NULL;
}

/* What hung before the tracer was attached, or is held before the driver, shows only in diskstats.
 */
static double oldest_of(const struct collector *collector, const struct timed_device *device)
{
    const struct latencystat *state = collector->state;
    const struct stalled_device *stalled =
        map_get(&state->stalled.by_name, span_of(device->entry.name));
    const int64_t earliest =
        stalled != NULL ? MIN(device->earliest, stalled->since) : device->earliest;

    return (double)(collector->tick.mono - earliest) / MILLISECOND;
}

/* Three decimals would be coarser than the buckets for a device that takes a few microseconds. */
static void write_time(struct collector *collector, const char *name, double milliseconds)
{
    const double fine_below = 1;
    const double steps = 1e6;

    if (milliseconds < fine_below)
        point_exact(collector, name, round(milliseconds * steps) / steps);
    else
        point_rounded(collector, name, milliseconds);
}

static void write_point(struct collector *collector, const struct timed_device *device,
                        const struct device_counts *now)
{
    struct latencystat *state = collector->state;
    const struct device_counts *before = device->counts != NULL ? device->counts : &NO_COUNTS;
    const double elapsed = state->devices.elapsed;
    struct histogram_gain gains[DIRECTION_COUNT];
    struct histogram_gain queue;

    point_begin(collector, &device->entry.key);
    for (size_t op = 0; op < DIRECTION_COUNT; op++) {
        histogram_subtract(&gains[op], &now->service[op], &before->service[op]);
        state->timed += gains[op].total;
        point_rounded(collector, op == BLOCK_READ ? "reads" : "writes",
                      (double)(gains[op].total + now->untimed[op] - before->untimed[op]) / elapsed);
    }
    point_unsigned(collector, "errors", now->errors);
    for (size_t op = 0; op < DIRECTION_COUNT; op++)
        for (size_t i = 0; i < COUNT_OF(PERCENTILES); i++)
            write_time(collector, PERCENTILES[i].names[op],
                       histogram_percentile(&gains[op], PERCENTILES[i].per_thousand));
    histogram_subtract(&queue, &now->queue, &before->queue);
    write_time(collector, "queue_p99", histogram_percentile(&queue, 990));
    point_rounded(collector, "oldest", oldest_of(collector, device));
    for (enum slow_class slow = 0; slow < SLOW_CLASS_COUNT; slow++)
        point_rounded(collector, SLOW_FIELDS[slow],
                      (double)(now->slow[slow] - before->slow[slow]) / elapsed);
    point_end(collector);
}

static bool sample_device(struct collector *collector, struct timed_device *device,
                          struct error *error)
{
    struct latencystat *state = collector->state;
    struct device_counts now;

    if (!device->is_watched)
        return device->entry.key.text.length == 0 || watch(state, device, error);
    if (!latency_tracer_read(state->tracer, device->number, &now, error)) {
        unwatch(state, device);
        return false;
    }
    write_point(collector, device, &now);
    if (device->counts == NULL && memcmp(&now, &NO_COUNTS, sizeof now) != 0)
        device->counts = xcalloc(1, sizeof now);
    if (device->counts != NULL)
        *device->counts = now;
    return true;
}

static void note_overflows(struct collector *collector)
{
    struct latencystat *state = collector->state;
    const uint64_t overflows = latency_tracer_overflows(state->tracer);

    if ((overflows - state->overflows) * OVERFLOW_SHARE > state->timed)
        status_alert(collector->status, OVERFLOW_TOPIC,
                     "too many operations are in flight: %" PRIu64
                     " were counted in the last interval, but not timed",
                     overflows - state->overflows);
    else
        status_clear(collector->status, OVERFLOW_TOPIC);
    state->overflows = overflows;
    state->timed = 0;
}

static enum sample_result sample_latencystat(struct collector *collector, struct error *error)
{
    struct latencystat *state = collector->state;
    bool ok = true;

    if (!list_devices(collector, error))
        return SAMPLE_FAILED;
    latency_tracer_find_oldest(state->tracer, earliest_of, state);
    for (size_t i = 0; i < state->devices.count; i++) {
        struct timed_device *device =
            CONTAINER_OF(state->devices.entries[i], struct timed_device, entry);
        if (!sample_device(collector, device, FIRST_ERROR(ok, error)) && ok)
            ok = fail_within(error, "%s", device->entry.name);
    }
    note_overflows(collector);
    return ok ? SAMPLE_DONE : SAMPLE_FAILED;
}

static bool check_latencystat(struct collector_spec *spec, struct error *error)
{
    return spec->interval <= INTERVAL_LIMIT ||
           fail(error, "interval can be at most %s", text_duration(INTERVAL_LIMIT).text);
}

static bool open_latencystat(struct collector *collector, struct error *error)
{
    struct latencystat *state = collector->state;

    state->devices = (struct instance_table){sizeof(struct timed_device), release_device, state};
    state->tracer = latency_tracer_attach(collector->root, error);
    return state->tracer != NULL || collector_unavailable(error);
}

static void close_latencystat(struct collector *collector)
{
    struct latencystat *state = collector->state;

    instance_table_free(&state->devices);
    map_free(&state->by_number, NULL);
    stalled_devices_free(&state->stalled);
    volumes_free(&state->volumes);
    latency_tracer_free(state->tracer);
}

const struct collector_type LATENCYSTAT = {
    .name = "latencystat",
    .measurements = MEASUREMENTS,
    .automatic = true,
    .interval = "10s",
    .exclude = TRACE_EXCLUDE,
    .check = check_latencystat,
    .capabilities = TRACE_CAPABILITIES,
    .state_size = sizeof(struct latencystat),
    .open = open_latencystat,
    .sample = sample_latencystat,
    .close = close_latencystat,
};
