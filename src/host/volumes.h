/* The names of volumes: links in /dev/storpool, /dev/rbd, /dev/zvol and /dev/mapper. */
#pragma once

#include "base/containers/map.h"
#include "host/root.h"

struct directory_signature {
    uint64_t hash;     /* of some directories' change times */
    bool just_changed; /* a second change this soon might leave the change time the same */
};

/* A zeroed one has not been read yet. */
struct volumes {
    struct map by_device;       /* from a kernel name such as "dm-3" to the volume's */
    struct strlist directories; /* all that were listed */
    struct directory_signature of_directories;
    struct directory_signature of_dev;
    bool is_read;
    unsigned generation;
};

/* Reads the links again if a directory has changed. Returns whether it did. */
bool volumes_refresh(struct volumes *volumes, struct root *root);

/* The name of the volume on a device, or NULL. It is valid until the next refresh. */
const char *volumes_name(const struct volumes *volumes, const char *device);

void volumes_free(struct volumes *volumes);
