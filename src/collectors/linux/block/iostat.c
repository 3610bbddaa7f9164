/* iostat: I/O for each attached volume, from /proc/diskstats and the links in /dev. */
#include "collectors/linux/block/diskstats.h"
#include "collectors/linux/linux.h"
#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"volume", "The path of its link, below its directory in /dev"},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"iostat", "The I/O of each volume",
     TAG_LIST, DISK_FIELDS},
    {0},
};
/* clang-format on */

static void set_volume_key(struct collector *collector, struct disk *device)
{
    const struct diskstats *diskstats = collector->state;
    const struct tag volume = {"volume", volumes_name(&diskstats->volumes, device->entry.name)};
    struct series_key key = {0};

    if (volume.value != NULL && collector_selects(collector, volume.value))
        point_key(collector, &key, "iostat", &volume, 1);
    /* Device numbers are reused, so an interval that spans two names may hold both volumes' I/O. */
    if (!span_equal(buf_span(&key.text), buf_span(&device->entry.key.text)))
        device->has_baseline = false;
    buf_free(&device->entry.key.text);
    device->entry.key = key;
}

static enum sample_result sample_iostat(struct collector *collector, struct error *error)
{
    struct diskstats *diskstats = collector->state;

    diskstats->set_key = set_volume_key;
    if (volumes_refresh(&diskstats->volumes, collector->root))
        diskstats->keys_stale = true;
    /* Reading diskstats is most of the cost on a large node, so skip it if there is no volume. */
    if (diskstats->volumes.by_device.count == 0) {
        diskstats_forget(diskstats);
        return SAMPLE_DONE;
    }
    return diskstats_sample(diskstats, collector, error) ? SAMPLE_DONE : SAMPLE_FAILED;
}

static void close_iostat(struct collector *collector)
{
    diskstats_free(collector->state, collector->root);
}

const struct collector_type IOSTAT = {
    .name = "iostat",
    .measurements = MEASUREMENTS,
    .reads_root = true,
    .interval = "1s",
    .exclude = "",
    .state_size = sizeof(struct diskstats),
    .sample = sample_iostat,
    .close = close_iostat,
};
