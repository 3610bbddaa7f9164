/*
 * Devices that have requests in flight and complete none, by /proc/diskstats. A probe is often
 * started after a device has hung, and the tracer never sees the requests that were issued before.
 */
#pragma once

#include "base/containers/map.h"
#include "host/root.h"

struct stalled_device {
    int64_t since; /* monotonic time of the first reading with these completions */
    uint64_t completions;
    uint64_t in_flight;       /* at the last reading */
    uint64_t least_in_flight; /* at any reading since then */
    uint64_t traced;          /* for the caller: how many of them the tracer knows */
    int64_t read_at;
    char *users; /* kept by stalled_device_users */
};

/* A zeroed one is empty. */
struct stalled_devices {
    struct map
        by_name; /* of struct stalled_device: all that had requests in flight, however briefly */
    struct buf text;
    struct error error; /* of the last reading, if its text is not empty */
};

/* Reads the kernel's counters, and zeroes each `traced`. */
void stalled_devices_update(struct stalled_devices *devices, struct root *root);

/*
 * "NAME (pid N), ..." for the first few processes that have the device's node open, or "". That
 * takes a search of all of /proc, so the answer is kept for as long as the device is stalled.
 */
const char *stalled_device_users(struct stalled_device *device, struct root *root,
                                 const char *name);

void stalled_devices_free(struct stalled_devices *devices);
