/* A pool of zfsstat: its questions to `zpool`, and the points of the pool and of its vdevs. */
#pragma once

#include "collectors/linux/zfs/zpool_output.h"
#include "collectors/linux/zfs/zpool_query.h"
#include "host/kernel_reader.h"
#include "pipeline/instance_table.h"

#define ZFS_KSTATS "proc/spl/kstat/zfs"

/* How long zpool may take before its pool counts as unresponsive, unless `timeout` is shorter. */
#define ZPOOL_PATIENCE (5 * SECOND)

enum pool_question {
    POOL_STATUS,
    POOL_SPACE,
    POOL_QUESTION_COUNT,
};

struct zfs_pool {
    struct instance_entry entry;
    enum zfs_state state; /* this and the next are set by the owner, from the kernel's file */
    bool is_imported;

    int64_t stalled;       /* how long its writing has stood still, if that is too long; or 0 */
    bool was_suspended;    /* when it was last asked */
    bool has_spare_in_use; /* by its last answer */
    bool is_held_back;     /* from `zpool status`, for the sake of another pool */
    struct zpool_query queries[POOL_QUESTION_COUNT];
};

/*
 * Finds out, without taking any lock of ZFS, whether the pool may hold a `zpool` in the kernel.
 * While that waits for one pool's configuration it holds the lock on the list of all pools, and so
 * blocks every zpool and zfs command of the node.
 */
bool zfs_pool_may_hang(struct zfs_pool *pool, struct collector *collector,
                       struct kernel_reader *reader);

/*
 * Starts the queries that are not running and are safe. `any_may_hang` is what the function above
 * has just said of any pool. `on_done` is called as each query ends.
 */
void zfs_pool_ask(struct zfs_pool *pool, struct collector *collector, bool any_may_hang,
                  void (*on_done)(struct collector *collector));

/* Whether a query that the current sample started is still running. */
bool zfs_pool_is_awaited(const struct zfs_pool *pool, const struct collector *collector);

/* Writes its points, with each answer that has not been used yet. False if a query has failed. */
bool zfs_pool_report(struct zfs_pool *pool, struct collector *collector, struct error *error);

void zfs_pool_free(struct zfs_pool *pool);
