#include "probe/source/block/block.h"

#include <inttypes.h>

#include "base/io/loop.h"
#include "probe/source/block/device_names.h"
#include "probe/source/block/stalled_devices.h"
#include "probe/source/block/tracer.h"

/* The ring holds some 87,000 records, so this pace is enough for four million a second. */
#define READ_INTERVAL (20 * MILLISECOND)
#define DISKSTATS_INTERVAL SECOND

/* An operation in flight that is younger than this is simply not complete yet. */
#define OVERDUE_AFTER SECOND

/* A sweep asks the kernel whether each older operation is still in flight. Few take so long. */
#define SWEEP_AGE MINUTE

enum {
    USER_NOTE_LIMIT = 4, /* an outage can stall a thousand volumes at once */
};

struct block {
    struct root root;
    struct tracer *tracer;
    uv_timer_t *read_timer;
    uv_timer_t *diskstats_timer;
    struct stalled_devices stalled;
    int64_t read_until; /* monotonic time */
    bool drained;
    uint64_t losses_at_sweep; /* the tracer's count */

    /* Since the last restart, and the tracer's count at that time. */
    uint64_t seen;
    uint64_t earlier_losses;
};

/* One pass over the operations in flight, for a report. */
struct scan {
    struct source *source;
    struct strlist *notes;
    int64_t now; /* monotonic time */
    uint64_t overdue;
    size_t devices_noted;
};

static bool on_record(const struct block_record *record, void *owner)
{
    struct source *source = owner;
    struct block *block = source->state;
    const bool end_seen = (record->flags & BLOCK_END_UNSEEN) == 0;
    struct event event = {
        .ops = 1,
        .read_bytes = record->op == BLOCK_READ ? record->size : 0,
        .write_bytes = record->op == BLOCK_WRITE ? record->size : 0,
        .latency = end_seen ? (int64_t)(record->ended - record->started) : LATENCY_UNKNOWN,
        .outcome = end_seen ? OUTCOME_SUCCEEDED : OUTCOME_UNKNOWN,
        .urgent = true,
        .detail = record,
    };

    if ((record->flags & BLOCK_FAILED) != 0)
        event.outcome = OUTCOME_FAILED;
    block->seen++;
    source_offer(source, &event);
    /* Devices that outpace the reader would otherwise keep it from its loop for ever. */
    return (int64_t)record->ended <= block->read_until;
}

static void read_records(struct source *source)
{
    struct block *block = source->state;
    struct error error;

    block->read_until = clock_mono();
    if (!block->drained && !tracer_read(block->tracer, &error))
        source_fail(source, &error);
}

static void on_read_timer(uv_timer_t *timer)
{
    loop_after(timer, READ_INTERVAL, on_read_timer);
    read_records(timer->data);
}

/* In a long run with no report, operations whose end was missed could fill the kernel's table. */
static void sweep_after_losses(struct source *source)
{
    struct block *block = source->state;
    const uint64_t losses = tracer_losses(block->tracer);
    struct error error;

    if (losses != block->losses_at_sweep &&
        !tracer_list_in_flight(block->tracer, clock_mono() - SWEEP_AGE, NULL, NULL, &error))
        source_fail(source, &error);
    block->losses_at_sweep = losses;
}

static void on_diskstats_timer(uv_timer_t *timer)
{
    struct source *source = timer->data;
    struct block *block = source->state;

    loop_after(timer, DISKSTATS_INTERVAL, on_diskstats_timer);
    stalled_devices_update(&block->stalled, &block->root);
    sweep_after_losses(source);
}

static bool block_open(struct source *source, struct error *error)
{
    struct block *block = source->state;
    const struct query *query = source->query;
    const struct tracer_options options = {
        .sample = query->sample,
        .wants_cgroup = query_uses(query, "cgroup"),
        .wants_every_layer = query_uses(query, "device") || query_uses(query, "volume"),
        .on_record = on_record,
        .owner = source,
    };

    block->root.path = source->context->root;
    block->tracer = tracer_attach(&options, error);
    if (block->tracer == NULL)
        return false;
    block->read_timer = loop_timer(source);
    loop_after(block->read_timer, READ_INTERVAL, on_read_timer);
    block->diskstats_timer = loop_timer(source);
    on_diskstats_timer(block->diskstats_timer);
    return true;
}

static void on_in_flight(const struct block_record *record, void *owner)
{
    struct scan *scan = owner;
    const struct block *block = scan->source->state;
    struct stalled_device *device = map_get(&block->stalled.by_name, span_of(record->device));
    const struct stuck_request request = {
        .device = record->device,
        .owner = record->owner.pid != 0 ? record->owner.comm : NULL,
        .op = BLOCK_OP_NAMES[record->op],
        .pid = record->owner.pid,
        .count = 1,
        .age = scan->now - (int64_t)record->started,
    };
    struct block_record detail = *record;

    if (device != NULL)
        device->traced++;
    if (request.age > OVERDUE_AFTER)
        scan->overdue++;
    detail.ended = (uint64_t)scan->now;
    source_add_stuck(scan->source, &request,
                     &(struct event){.latency = request.age, .urgent = true, .detail = &detail});
}

static void note_users(struct scan *scan, struct stalled_device *device, const char *name)
{
    struct block *block = scan->source->state;

    if (scan->devices_noted == USER_NOTE_LIMIT)
        return;
    scan->devices_noted++;
    const char *users = stalled_device_users(device, &block->root, name);
    if (users[0] != '\0')
        strlist_format(scan->notes, "%s is open in %s", name, users);
}

/* Adds a stalled device's requests that the tracer does not know. Keeps the device in its map. */
static bool add_untraced(struct span name, void *value, void *context)
{
    struct stalled_device *device = value;
    struct scan *scan = context;
    struct block *block = scan->source->state;
    struct block_record detail = {.ended = (uint64_t)scan->now, .op = BLOCK_OTHER};
    const struct stuck_request request = {
        .device = detail.device,
        .count = MIN(device->in_flight - MIN(device->traced, device->in_flight),
                     device->least_in_flight),
        .age = device->read_at - device->since,
        .age_is_minimum = true,
    };
    const struct event event = {
        .latency = request.age, .urgent = true, .incomplete = true, .detail = &detail};

    if (request.count == 0 || request.age <= OVERDUE_AFTER || name.length >= sizeof detail.device)
        return true;
    memcpy(detail.device, name.data, name.length);
    if (!device_is_disk(&block->root, detail.device))
        return true;
    scan->overdue += request.count;
    if (source_add_stuck(scan->source, &request, &event))
        note_users(scan, device, detail.device);
    return true;
}

/* Lists the requests that are stuck, and returns how many are overdue. */
static uint64_t scan_in_flight(struct source *source, struct strlist *notes)
{
    struct block *block = source->state;
    struct scan scan = {.source = source, .notes = notes, .now = clock_mono()};
    struct error error;

    stalled_devices_update(&block->stalled, &block->root);
    if (!tracer_list_in_flight(block->tracer, scan.now - OVERDUE_AFTER, on_in_flight, &scan,
                               &error))
        strlist_add(notes, error.text);
    map_filter(&block->stalled.by_name, add_untraced, &scan);
    if (block->stalled.error.text[0] != '\0') {
        error = block->stalled.error;
        error_add_context(&error, "requests that hung before the probe started cannot be seen");
        strlist_add(notes, error.text);
    }
    return scan.overdue;
}

static void note_count(struct strlist *notes, const char *what, uint64_t count, const char *advice)
{
    if (count > 0)
        strlist_format(notes, "%s: %" PRIu64 "; %s", what, count, advice);
}

static void block_report(struct source *source, bool restart, struct coverage *coverage,
                         struct strlist *notes)
{
    struct block *block = source->state;
    const uint64_t overdue = scan_in_flight(source, notes);

    read_records(source);
    const uint64_t lost = tracer_losses(block->tracer) - block->earlier_losses;
    coverage->seen = block->seen;
    coverage->expected = block->seen + lost + overdue;
    note_count(notes, "operations that came too fast, or too many at once, to be recorded", lost,
               "take fewer with SAMPLE");
    note_count(notes, "overdue operations on this host, which are in no row yet", overdue,
               "a device is slow or stalled");
    if (!source_has_matches(source))
        device_names_check(source->query, &block->root, notes);
    if (restart) {
        block->seen = 0;
        block->earlier_losses += lost;
    }
}

static void block_drain(struct source *source)
{
    struct block *block = source->state;

    read_records(source);
    block->drained = true;
    source_drained(source);
}

static void block_close(struct source *source)
{
    struct block *block = source->state;

    loop_close(block->read_timer);
    loop_close(block->diskstats_timer);
    stalled_devices_free(&block->stalled);
    tracer_free(block->tracer);
}

static const struct plugin *const PLUGINS[] = {&DEVICE_PLUGIN, &PROCESS_PLUGIN, NULL};

const struct source_type BLOCK_SOURCE = {
    .name = "block",
    .plugins = PLUGINS,
    .values = VALUE_BIT(VALUE_OPS) | VALUE_BIT(VALUE_ERRORS) | BYTE_VALUES | LATENCY_VALUES,
    .samples = true,
    .always_counts_errors = true,
    .resolve = device_names_resolve,
    .state_size = sizeof(struct block),
    .open = block_open,
    .report = block_report,
    .drain = block_drain,
    .close = block_close,
};
