#include "probe/source/block/block.h"

#include <inttypes.h>

#include "base/loop.h"
#include "probe/query/query.h"
#include "probe/source/block/tracer.h"

/* The ring holds some 87,000 records, so this pace is enough for four million a second. */
#define READ_INTERVAL (20 * MILLISECOND)

/* An operation that is younger than this when the probe ends is simply not complete yet. */
#define OVERDUE_AFTER SECOND

struct block {
    struct tracer *tracer;
    uv_timer_t *timer;
    int64_t read_until; /* monotonic time */
    bool drained;
    uint64_t overdue; /* when it was drained */

    /* Since the last restart, and the tracer's count at that time. */
    uint64_t seen;
    uint64_t earlier_losses;
};

static bool on_record(const struct block_record *record, void *owner)
{
    struct source *source = owner;
    struct block *block = source->state;
    const struct event event = {
        .ops = 1,
        .read_bytes = record->op == BLOCK_READ ? record->size : 0,
        .write_bytes = record->op == BLOCK_WRITE ? record->size : 0,
        .latency = record->untimed ? LATENCY_UNKNOWN : (int64_t)(record->ended - record->started),
        .urgent = true,
        .detail = record,
    };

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

static void on_tick(uv_timer_t *timer)
{
    loop_after(timer, READ_INTERVAL, on_tick);
    read_records(timer->data);
}

static bool needs_owner(const struct query *query)
{
    for (const struct attribute *row = PROCESS_PLUGIN.attributes; row->name != NULL; row++)
        if (query_uses(query, row->name))
            return true;
    return false;
}

static bool block_open(struct source *source, struct error *error)
{
    struct block *block = source->state;
    const struct tracer_options options = {source->query->sample, needs_owner(source->query),
                                           on_record, source};

    block->tracer = tracer_attach(&options, error);
    if (block->tracer == NULL)
        return false;
    block->timer = loop_timer(source);
    loop_after(block->timer, READ_INTERVAL, on_tick);
    return true;
}

static void note_count(struct strlist *notes, const char *what, uint64_t count, const char *advice)
{
    if (count == 0)
        return;
    char *note = xformat("%s: %" PRIu64 "; %s", what, count, advice);
    strlist_add(notes, note);
    free(note);
}

static void block_report(struct source *source, bool restart, struct coverage *coverage,
                         struct strlist *notes)
{
    struct block *block = source->state;

    read_records(source);
    const uint64_t lost = tracer_losses(block->tracer) - block->earlier_losses;
    coverage->seen = block->seen;
    coverage->expected = block->seen + lost + block->overdue;
    note_count(notes, "operations that came faster than they were read", lost,
               "take fewer with SAMPLE");
    note_count(notes, "operations that were overdue at the end, and are in no row", block->overdue,
               "a device is stalled, or the kernel did not report their completion");
    if (restart) {
        block->seen = 0;
        block->earlier_losses += lost;
    }
}

static void block_drain(struct source *source)
{
    struct block *block = source->state;
    struct error error;

    read_records(source);
    if (!tracer_count_unended(block->tracer, clock_mono() - OVERDUE_AFTER, &block->overdue, &error))
        source_fail(source, &error);
    block->drained = true;
    source_drained(source);
}

static void block_close(struct source *source)
{
    struct block *block = source->state;

    loop_close(block->timer);
    tracer_free(block->tracer);
}

static const struct plugin *const PLUGINS[] = {&DEVICE_PLUGIN, &PROCESS_PLUGIN, NULL};

const struct source_type BLOCK_SOURCE = {
    .name = "block",
    .plugins = PLUGINS,
    .values = VALUE_BIT(VALUE_OPS) | BYTE_VALUES | LATENCY_VALUES,
    .samples = true,
    .state_size = sizeof(struct block),
    .open = block_open,
    .report = block_report,
    .drain = block_drain,
    .close = block_close,
};
