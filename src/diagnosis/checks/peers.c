/*
 * A drive's peers are the other drives of its model that are active in the same tick. A peer has a
 * comparable load if it does nearly as much or more, with a like mix of requests.
 */
#include "diagnosis/checks/checks.h"

#define COMPARABLE_SHARE 0.75 /* of the drive's requests and bytes */
#define CLOSE_SHARE 0.87
#define MAX_SIZE_RATIO 4.0 /* between their mean requests */
#define CLOSE_SIZE_RATIO 1.5
#define MAX_READ_SHARE_DIFFERENCE 0.3
#define CLOSE_READ_SHARE_DIFFERENCE 0.1

/* A disk that is this busy can do no more, so one that does as much only has a longer queue. */
#define SATURATED_PERCENT 80.0

/* A drive is compared only if it is this much slower than a quarter of its group. */
#define STANDS_OUT 1.3

/* It is compared with so many, evenly spread, so that the cost grows only with the drives. */
enum {
    PEER_LIMIT = 32
};

/* In the order of their latencies. */
struct peer_list {
    const struct io_load *loads[PEER_LIMIT + 1];
    size_t count;
};

static bool has_mix_within(const struct io_load *one, const struct io_load *other, double sizes,
                           double read_shares)
{
    return MAX(one->size, other->size) <= sizes * MIN(one->size, other->size) &&
           fabs(one->read_share - other->read_share) <= read_shares;
}

bool loads_have_like_mix(const struct io_load *one, const struct io_load *other)
{
    return has_mix_within(one, other, MAX_SIZE_RATIO, MAX_READ_SHARE_DIFFERENCE);
}

bool only_queues_more(const struct device *device, const struct io_load *other)
{
    return !device->is_ssd && device->io.load.ops >= other->ops &&
           other->utilization >= SATURATED_PERCENT;
}

static bool does_share(const struct io_load *peer, const struct io_load *own, double share)
{
    return peer->ops >= share * own->ops && peer->ops * peer->size >= share * own->ops * own->size;
}

static struct peer_sample summarize(const struct peer_list *peers)
{
    if (peers->count == 0)
        return (struct peer_sample){0};
    const struct io_load *median = peers->loads[(peers->count - 1) / 2];
    return (struct peer_sample){peers->count, median->wait, median->ops,
                                peers->loads[(peers->count - 1) * 4 / 5]->wait};
}

static void compare(struct device *drive, struct device *const *group, size_t size)
{
    const struct io_load *own = &drive->io.load;
    struct peer_list comparable = {0};
    struct peer_list close = {0};
    struct peer_list less_busy = {0};

    for (size_t i = 0; i < size; i += (size + PEER_LIMIT - 1) / PEER_LIMIT) {
        const struct io_load *peer = &group[i]->io.load;
        if (group[i] == drive)
            continue;
        if (!does_share(peer, own, COMPARABLE_SHARE) || only_queues_more(drive, peer)) {
            less_busy.loads[less_busy.count++] = peer;
        } else if (loads_have_like_mix(peer, own)) {
            comparable.loads[comparable.count++] = peer;
            if (does_share(peer, own, CLOSE_SHARE) &&
                has_mix_within(peer, own, CLOSE_SIZE_RATIO, CLOSE_READ_SHARE_DIFFERENCE))
                close.loads[close.count++] = peer;
        }
    }
    drive->latency.comparable = summarize(&comparable);
    drive->latency.close = summarize(&close);
    drive->latency.less_busy = summarize(&less_busy);
}

static void compare_group(struct device *const *group, size_t size)
{
    double peaks = 0;

    for (size_t i = 0; i < size; i++)
        peaks += group[i]->tail.peaks;
    for (size_t i = 0; i < size; i++) {
        struct device *drive = group[i];
        const size_t middle = (size - 2) / 2;
        drive->latency.has_peers = true;
        drive->latency.peer_peaks = (peaks - drive->tail.peaks) / (double)(size - 1);
        drive->io.minute.compared++;
        drive->io.minute.peer_ratio +=
            drive->io.load.wait / group[middle + (i <= middle)]->io.load.wait;
        drive->latency.stands_out =
            drive->io.load.wait >= STANDS_OUT * group[(size - 1) / 4]->io.load.wait;
        if (drive->latency.stands_out)
            compare(drive, group, size);
    }
}

static int compare_models(const struct device *one, const struct device *other)
{
    return strcmp(one->subject.identity[IDENTITY_MODEL], other->subject.identity[IDENTITY_MODEL]);
}

static int compare_drives(const void *left, const void *right)
{
    const struct device *one = *(struct device *const *)left;
    const struct device *other = *(struct device *const *)right;
    const int order = compare_models(one, other);

    if (order != 0)
        return order;
    return one->io.load.wait != other->io.load.wait
               ? (one->io.load.wait > other->io.load.wait ? 1 : -1)
               : strcmp(one->subject.name, other->subject.name);
}

void peers_tick(struct diagnosis_engine *engine)
{
    struct device **drives = xcalloc(engine->device_count, sizeof(struct device *));
    size_t count = 0;

    for (size_t i = 0; i < engine->device_count; i++) {
        struct device *device = engine->devices[i];
        struct device_latency *latency = &device->latency;
        latency->has_peers = latency->stands_out = false;
        latency->comparable.count = latency->close.count = latency->less_busy.count = 0;
        if (device->io.is_active && device->kind == DEVICE_DRIVE &&
            device->subject.identity[IDENTITY_MODEL] != NULL)
            drives[count++] = device;
    }
    if (count > 1)
        qsort(drives, count, sizeof(struct device *), compare_drives);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_models(drives[end], drives[first]) == 0)
            end++;
        if (end - first < 2)
            continue;
        compare_group(drives + first, end - first);
        engine->part_checked_at[PART_PEERS] = engine->last;
        engine_has_checked(engine, CHECK_OVERLOADED_DRIVE);
    }
    free(drives);
}
