/* A device's own past: its latency at each of the few loads that it has had most. */
#include "diagnosis/checks/checks.h"

/* A load is a yardstick once it has been seen for this many ticks. */
#define MATURE_TICKS 6.0

/* The mean is over at most a week, and so a creeping fault hardly moves it. */
#define MAX_TICKS (7.0 * DAY / TICK)

/* Loads are one if their requests, and their sizes, are within these factors. */
#define SAME_OPS_RATIO 1.3
#define SAME_SIZE_RATIO 2.0

/* A yardstick has at least this share of the present requests and bytes. */
#define LIKE_SHARE 0.85

/* A tick that is this much slower than a yardstick teaches nothing, though it is no fault. */
#define MAX_LEARNED_FACTOR 1.6

static bool is_within(double one, double other, double ratio)
{
    return MAX(one, other) <= ratio * MIN(one, other);
}

/* Of the loads that were at least as heavy, the lightest. */
const struct io_load *past_at_like_load(const struct device *device)
{
    const struct io_load *now = &device->io.load;
    const struct io_load *found = NULL;

    for (size_t i = 0; i < device->past.count; i++) {
        const struct io_load *load = &device->past.loads[i].load;
        if (device->past.loads[i].ticks >= MATURE_TICKS && load->ops >= LIKE_SHARE * now->ops &&
            load->ops * load->size >= LIKE_SHARE * now->ops * now->size &&
            loads_have_like_mix(load, now) && (found == NULL || load->ops < found->ops))
            found = load;
    }
    return found;
}

const struct io_load *past_usual(const struct device *device)
{
    const struct past_load *found = NULL;

    for (size_t i = 0; i < device->past.count; i++)
        if (found == NULL || device->past.loads[i].ticks > found->ticks)
            found = &device->past.loads[i];
    return found != NULL && found->ticks >= MATURE_TICKS ? &found->load : NULL;
}

static struct past_load *entry_for(struct device_past *past, const struct io_load *now)
{
    struct past_load *rarest = NULL;

    for (size_t i = 0; i < past->count; i++) {
        struct past_load *entry = &past->loads[i];
        if (is_within(entry->load.ops, now->ops, SAME_OPS_RATIO) &&
            is_within(entry->load.size, now->size, SAME_SIZE_RATIO) &&
            loads_have_like_mix(&entry->load, now))
            return entry;
        rarest = rarest == NULL || entry->ticks < rarest->ticks ? entry : rarest;
    }
    rarest = past->count < PAST_LOAD_LIMIT ? &past->loads[past->count++] : rarest;
    *rarest = (struct past_load){0};
    return rarest;
}

void past_learn(struct device *device)
{
    const struct io_load *now = &device->io.load;
    const struct io_load *like = past_at_like_load(device);

    if ((like != NULL && now->wait > MAX_LEARNED_FACTOR * like->wait) ||
        subject_finding(&device->subject, CHECK_SLOW_DRIVE) != NULL)
        return;
    struct past_load *entry = entry_for(&device->past, now);
    struct io_load *load = &entry->load;
    const double ticks = (double)device->io.span / TICK;

    entry->ticks = MIN(entry->ticks + ticks, MAX_TICKS);
    const double weight = ticks / entry->ticks;
    load->ops += weight * (now->ops - load->ops);
    load->size += weight * (now->size - load->size);
    load->read_share += weight * (now->read_share - load->read_share);
    load->wait += weight * (now->wait - load->wait);
    load->utilization += weight * (now->utilization - load->utilization);
}
