/*
 * One question about one pool, asked of `zpool` again and again. A pool that hangs holds the
 * program in the kernel, where no signal ends it, so a query never has more than one process.
 */
#pragma once

#include "base/process/subprocess.h"
#include "pipeline/collector.h"

struct zpool_settings {
    struct strlist zpool; /* empty if it is not to be run */
    int64_t timeout;
};

#define DEFAULT_ZPOOL "zpool"

/* Set the first four members of a zeroed one. */
struct zpool_query {
    struct collector *collector; /* whose settings are a struct zpool_settings */
    const char *pool;
    const char *const *arguments;
    void (*on_done)(struct collector *collector);

    struct subprocess *run; /* NULL unless it is running */
    int64_t started;        /* monotonic time of the sample that started the last run */

    /* Of the last run that ended. */
    bool has_answer; /* until the owner has used `answer` and reset this */
    struct buf answer;
    char *failure; /* NULL if it succeeded, or if the default program is not installed */
    bool timed_out;
};

/* Whether this process may ask ZFS anything. A service's sandbox may forbid that. */
bool zpool_is_usable(const struct collector *collector);

/* Starts a run, unless the last one goes on. On a snapshot it reads the answer at once instead. */
void zpool_query_start(struct zpool_query *query);

void zpool_query_free(struct zpool_query *query);
