/* The names of volumes: links in /dev/storpool, /dev/rbd, /dev/zvol and /dev/mapper. */
#pragma once

#include "base/map.h"
#include "host/root.h"

/* A zeroed one has not been read yet. */
struct volumes {
    struct map by_device;       /* from a kernel name such as "dm-3" to the volume's */
    struct strlist directories; /* all that were looked at */
    uint64_t signature;         /* of their times */
    bool unsettled; /* one changed so lately that its time may not show another change */
    unsigned generation;
};

/* Reads the links again if a folder has changed. Returns whether it did. */
bool volumes_refresh(struct volumes *volumes, struct root *root);

/* The name of the volume on a device, or NULL. It is valid until the next refresh. */
const char *volumes_name(const struct volumes *volumes, const char *device);

void volumes_free(struct volumes *volumes);
