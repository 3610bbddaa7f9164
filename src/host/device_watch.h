/* Tells cheaply whether any device may have come, gone or changed, by the count of uevents. */
#pragma once

#include "host/root.h"

/* A zeroed one has seen nothing yet. */
struct device_watch {
    struct cached_file file;
    struct buf text;
    uint64_t count;
    bool was_changed;
};

/* Whether sysfs may differ from the last call. Always true where the count cannot be read. */
bool device_watch_changed(struct device_watch *watch, struct root *root);

void device_watch_free(struct device_watch *watch, struct root *root);
