#include "collectors/linux/block/diskstats.h"

#include "pipeline/point.h"

#define IDLE_FIELDS                                                                             \
    "queue_depth=0,r_wait=0,read_bytes=0,reads=0,reads_merges=0,utilization=0,w_wait=0,wait=0," \
    "write_bytes=0,write_merges=0,writes=0"

/* "reads_merges" beside "write_merges" is storpool_stat's spelling. */
static void add_fields(struct collector *collector, const struct block_rates *rates)
{
    point_rounded(collector, "queue_depth", rates->queue_depth);
    point_rounded(collector, "r_wait", rates->read_wait);
    point_rounded(collector, "read_bytes", rates->read_bytes);
    point_rounded(collector, "reads", rates->reads);
    point_rounded(collector, "reads_merges", rates->read_merges);
    point_rounded(collector, "utilization", rates->utilization);
    point_rounded(collector, "w_wait", rates->write_wait);
    point_rounded(collector, "wait", rates->wait);
    point_rounded(collector, "write_bytes", rates->write_bytes);
    point_rounded(collector, "write_merges", rates->write_merges);
    point_rounded(collector, "writes", rates->writes);
}

/* False if the counters are not those of the device that gave the baseline. */
static bool report(struct collector *collector, const struct disk *device,
                   const struct block_counters *counters, double elapsed)
{
    const bool idle = memcmp(counters, &device->counters, sizeof *counters) == 0;
    struct block_rates rates;

    if (!idle && !block_rates_between(&device->counters, counters, elapsed, &rates))
        return false;
    point_begin(collector, &device->entry.key);
    if (idle)
        point_fields(collector, span_of(IDLE_FIELDS));
    else
        add_fields(collector, &rates);
    point_end(collector);
    return true;
}

static void start_over(struct diskstats *diskstats, struct collector *collector,
                       struct disk *device)
{
    device->has_baseline = false;
    device->is_new = true;
    diskstats->arrived = true;
    diskstats->name_series(collector, device);
}

static void take_row(struct diskstats *diskstats, struct collector *collector, struct span row)
{
    struct block_counters counters;
    uint64_t number[2];
    struct span name;

    if (span_next_numbers(&row, number, COUNT_OF(number)) < COUNT_OF(number) ||
        !span_next_word(&row, &name))
        return;
    struct disk *device = instance_table_get(&diskstats->devices, name);
    if (device == NULL)
        return;
    if (!device->entry.known || memcmp(device->number, number, sizeof number) != 0) {
        memcpy(device->number, number, sizeof number);
        start_over(diskstats, collector, device);
    } else if (diskstats->renamed || device->is_new) {
        device->is_new = false;
        diskstats->name_series(collector, device);
    }

    if (device->entry.key.length == 0 ||
        span_next_numbers(&row, counters.column, BLOCK_COLUMN_COUNT) < BLOCK_COLUMN_COUNT) {
        device->has_baseline = false;
        return;
    }
    if (device->has_baseline && !report(collector, device, &counters, diskstats->devices.elapsed))
        start_over(diskstats, collector, device);
    device->counters = counters;
    device->has_baseline = true;
}

bool diskstats_sample(struct diskstats *diskstats, struct collector *collector, struct error *error)
{
    struct span row;

    if (!root_reread(collector->root, &diskstats->file, "proc/diskstats", &diskstats->text, error))
        return false;
    diskstats->arrived = false;
    diskstats->devices.entry_size = sizeof(struct disk);
    instance_table_begin(&diskstats->devices, collector->tick.mono);
    for (struct span rows = buf_span(&diskstats->text); span_next(&rows, '\n', &row);)
        take_row(diskstats, collector, row);
    instance_table_end(&diskstats->devices);
    diskstats->renamed = false;
    return true;
}

void diskstats_forget(struct diskstats *diskstats)
{
    instance_table_begin(&diskstats->devices, 0);
}

void diskstats_free(struct diskstats *diskstats, struct root *root)
{
    instance_table_free(&diskstats->devices);
    volumes_free(&diskstats->volumes);
    root_close_cached(root, &diskstats->file);
    buf_free(&diskstats->text);
}
