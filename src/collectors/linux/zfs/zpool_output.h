/*
 * Parses what `zpool status` and `zpool list` print about one pool, from OpenZFS 0.8 on. Only 2.3
 * and later can print JSON. A number that is not known is NAN.
 */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* The arguments, before the pool's name, for the output that is parsed here. Each ends in NULL. */
extern const char *const ZPOOL_STATUS_ARGUMENTS[];
extern const char *const ZPOOL_LIST_ARGUMENTS[];

/* These two are written as numbers, so their order is part of the interface. */
enum zfs_state {
    ZFS_ONLINE,
    ZFS_DEGRADED,
    ZFS_FAULTED,
    ZFS_OFFLINE,
    ZFS_UNAVAILABLE,
    ZFS_REMOVED,
    ZFS_SUSPENDED,
    ZFS_SPLIT,
    ZFS_STATE_UNKNOWN,
};

enum zfs_scan {
    ZFS_SCAN_NONE,
    ZFS_SCAN_SCRUB,
    ZFS_SCAN_PAUSED,
    ZFS_SCAN_RESILVER,
};

/* The state that a word such as "DEGRADED" stands for. */
enum zfs_state zfs_state_named(struct span word);

/* The spans here point into the parsed text. */
struct zpool_vdev {
    struct span name;       /* a leaf's path, or such as "mirror-0" */
    struct span top_level;  /* the name of the top-level vdev that it is part of, if any */
    const char *vdev_class; /* data, special, dedup, log, cache or spare; NULL if not known */
    enum zfs_state state;
    bool is_missing; /* it was not found at import, and `name` is where it used to be */
    double in_use;   /* of a spare: 1 or 0 */
    double read_errors;
    double write_errors;
    double checksum_errors;
    double slow_ios;
};

struct zpool_status {
    enum zfs_scan scan;
    double scan_percent;
    double scan_errors; /* this and the next two are of the last scan that finished */
    double scan_repaired_bytes;
    double scrub_ended; /* in Unix seconds */
    double data_errors;

    struct zpool_vdev *vdevs; /* the root, and then the others as they are printed */
    size_t vdev_count;
    size_t vdev_capacity;
};

/* Times in `text` must be in UTC. On success there is a root. Free `status` in any case. */
bool zpool_status_parse(struct zpool_status *status, struct span text, struct error *error);

void zpool_status_free(struct zpool_status *status);

/* A pool that cannot be opened has none of these. */
struct zpool_space {
    double total_bytes;
    double used_bytes;
    double free_bytes;
    double fragmentation_percent;
};

bool zpool_space_parse(struct zpool_space *space, struct span text, struct error *error);
