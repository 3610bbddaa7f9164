/*
 * A sysfs file, such as a temperature, that the driver answers by sending a command to the device.
 * Reading it can take as long as a failing drive does, so the read has a deadline.
 */
#pragma once

#include "base/io/blocking_call.h"
#include "base/lookup.h"
#include "host/root.h"

/* A zeroed one is idle. */
struct device_attribute {
    struct blocking_call read;
    bool stuck; /* `read` has already missed a deadline */
};

/* Starts to read the file, unless an earlier read is still stuck. */
void device_attribute_start(struct device_attribute *attribute, const struct root *root,
                            const char *path);

/*
 * Waits for the read, at most until monotonic time `deadline`, and puts the contents in `value`.
 * LOOKUP_PENDING if the device has not answered. LOOKUP_NONE if no read was started, or it failed.
 */
enum lookup device_attribute_wait(struct device_attribute *attribute, struct root *root,
                                  int64_t deadline, struct buf *value);

void device_attribute_free(struct device_attribute *attribute);
