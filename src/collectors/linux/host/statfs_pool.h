/*
 * Calls statfs in helper processes, because a call on a dead mount may never return. A thread would
 * not do: one that is stuck in the kernel keeps its whole process from exiting.
 *
 * Requests wait in a queue, and normally one helper answers them all in turn. While none makes
 * progress, more helpers are started. A helper exits when the queue is empty.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct statfs_pool;

struct statfs_result {
    int error;      /* an errno, or 0 if the sizes are valid. ENOENT if nothing is mounted there */
    bool shut_down; /* the file system has stopped itself after an error */
    uint64_t block_size;
    uint64_t blocks;
    uint64_t free_blocks;
    uint64_t available_blocks;
    uint64_t inodes;
    uint64_t free_inodes;
};

struct statfs_request {
    const char *path;    /* copied */
    bool must_be_mount;  /* fail with ENOENT if the path is an ordinary directory */
    bool check_shutdown; /* only for ext4 and XFS */
    void *owner;         /* identifies the request */
};

/* Called on the loop, once for each request that is not cancelled. */
typedef void statfs_callback(void *owner, const struct statfs_result *result, void *context);

struct statfs_pool *statfs_pool_new(statfs_callback *callback, void *context);

/* Queues a request. The callback is never called before this returns. */
void statfs_pool_submit(struct statfs_pool *pool, const struct statfs_request *request);

/* Forgets the request of `owner`, if there is one, and kills the helper that is working on it. */
void statfs_pool_cancel(struct statfs_pool *pool, const void *owner);

/* Kills all helpers, without waiting for one that is stuck. NULL is allowed. */
void statfs_pool_free(struct statfs_pool *pool);
