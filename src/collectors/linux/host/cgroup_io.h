/*
 * A cgroup's block I/O, with each request counted once.
 *
 * The kernel counts a request on every layer of a stack, such as LVM, md and the drives. What a
 * cgroup asked for is the top layer's count. The bottom layer would not do: it has each write to a
 * mirror twice, and lacks those that dm-crypt or RAID 5 pass down from a kernel thread. So a device
 * counts only for what it did beyond the I/O of the devices above it in the same cgroup.
 */
#pragma once

#include "base/containers/map.h"
#include "host/kernel_reader.h"

enum io_direction {
    IO_READ,
    IO_WRITE,
    IO_DIRECTION_COUNT
};

struct io_amounts {
    double operations[IO_DIRECTION_COUNT];
    double bytes[IO_DIRECTION_COUNT];
};

/* One cgroup's previous reading. A zeroed one has none. */
struct cgroup_io {
    bool known;
    struct map devices; /* from "MAJOR:MINOR" to its counters */
};

/* The devices below each device, looked up as needed. A zeroed one is empty. */
struct device_layers {
    struct map lower; /* from "MAJOR:MINOR" to a struct strlist of such numbers */
};

enum cgroup_io_format {
    CGROUP_IO_V1,     /* blkio.throttle.io_serviced_recursive and io_service_bytes_recursive */
    CGROUP_IO_V1_OWN, /* the same without _recursive, and so without the groups below it */
    CGROUP_IO_V2,     /* io.stat */
};

/*
 * Reads the files in a cgroup's `directory`, and sets `total` to the I/O since the previous call.
 * False if that is unknown.
 */
bool cgroup_io_read(struct cgroup_io *io, struct kernel_reader *reader,
                    struct device_layers *layers, const char *directory,
                    enum cgroup_io_format format, struct io_amounts *total);

/* The I/O of that same time on the device "MAJOR:MINOR", with what came from layers above it. */
struct io_amounts cgroup_io_of_device(const struct cgroup_io *io, struct span number);

void cgroup_io_free(struct cgroup_io *io);

/* Leaves it empty. Devices can be restacked at any time, so it should not outlive a sample. */
void device_layers_free(struct device_layers *layers);
