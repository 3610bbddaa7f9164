#include "collectors/linux/zfs/pool.h"

#include "base/text.h"
#include "host/topology.h"
#include "pipeline/point.h"

/* The two are separate runs, since a suspended pool can still tell the states of its vdevs. */
static const char *const *const ARGUMENTS[POOL_QUESTION_COUNT] = {
    [POOL_STATUS] = ZPOOL_STATUS_ARGUMENTS,
    [POOL_SPACE] = ZPOOL_LIST_ARGUMENTS,
};

/*
 * How long ago the oldest transaction group that is not yet on disk was closed, or 0. A row is
 * "TXG BIRTH STATE NDIRTY NREAD NWRITTEN READS WRITES OTIME ...". O is open, and C committed.
 */
static int64_t read_sync_time(struct kernel_reader *reader, const char *pool)
{
    uint64_t closed = UINT64_MAX;
    struct span lines;

    if (reader->root->replaying || !kernel_read_lines(reader, &lines, ZFS_KSTATS "/%s/txgs", pool))
        return 0;
    for (struct span line, state; span_next(&lines, '\n', &line);) {
        uint64_t head[2];
        uint64_t tail[6];
        if (span_next_numbers(&line, head, COUNT_OF(head)) < COUNT_OF(head) ||
            !span_next_word(&line, &state) ||
            span_next_numbers(&line, tail, COUNT_OF(tail)) < COUNT_OF(tail))
            continue;
        if (span_is(state, "C"))
            closed = UINT64_MAX;
        else if (!span_is(state, "O"))
            closed = MIN(closed, head[1] + tail[COUNT_OF(tail) - 1]);
    }
    const uint64_t now = (uint64_t)clock_raw();

    return closed < now ? (int64_t)(now - closed) : 0;
}

/* An imported pool is offline only while its vdevs are reopened, with its configuration locked. */
static bool may_hang(const struct zfs_pool *pool)
{
    return pool->stalled > 0 || pool->state == ZFS_OFFLINE;
}

bool zfs_pool_may_hang(struct zfs_pool *pool, struct collector *collector,
                       struct kernel_reader *reader)
{
    const struct zpool_settings *settings = collector->spec->settings;
    const int64_t sync_time = read_sync_time(reader, pool->entry.name);

    pool->stalled = sync_time >= settings->timeout ? sync_time : 0;
    return may_hang(pool);
}

static bool is_safe(const struct zfs_pool *pool, enum pool_question question)
{
    if (question != POOL_STATUS)
        return !may_hang(pool);
    /* When a pool is suspended its I/O has failed, and the answer tells on which vdev. */
    if (pool->state == ZFS_SUSPENDED && !pool->was_suspended)
        return true;
    return !may_hang(pool) && !pool->is_held_back;
}

void zfs_pool_ask(struct zfs_pool *pool, struct collector *collector, bool any_may_hang,
                  void (*on_done)(struct collector *collector))
{
    /* To print who uses a spare, `zpool status` opens every pool. */
    pool->is_held_back = any_may_hang && pool->has_spare_in_use && !may_hang(pool);
    for (enum pool_question i = 0; i < POOL_QUESTION_COUNT; i++) {
        struct zpool_query *query = &pool->queries[i];
        query->collector = collector;
        query->pool = pool->entry.name;
        query->arguments = ARGUMENTS[i];
        query->on_done = on_done;
        if (is_safe(pool, i))
            zpool_query_start(query);
    }
    /* The points of a first sample are dropped, so the next one asks again. */
    pool->was_suspended = pool->state == ZFS_SUSPENDED && !collector->tick.priming;
}

bool zfs_pool_is_awaited(const struct zfs_pool *pool, const struct collector *collector)
{
    for (enum pool_question i = 0; i < POOL_QUESTION_COUNT; i++)
        if (pool->queries[i].run != NULL && pool->queries[i].started == collector->tick.mono)
            return true;
    return false;
}

static void write_errors(struct collector *collector, const struct zpool_vdev *vdev)
{
    point_rounded(collector, "read_errors", vdev->read_errors);
    point_rounded(collector, "write_errors", vdev->write_errors);
    point_rounded(collector, "checksum_errors", vdev->checksum_errors);
}

/* Once ZFS has lost a drive, the path that it remembers may lead to another. */
static bool is_at_its_path(const struct zpool_vdev *vdev)
{
    return !vdev->is_missing && vdev->state != ZFS_UNAVAILABLE && vdev->state != ZFS_REMOVED;
}

/* The whole device behind a leaf's path, which the caller frees, or NULL. */
static char *device_at(struct root *root, const char *path)
{
    struct span below = span_of(path);
    char *name = span_strip_prefix(&below, "/dev/") ? block_linked_device(root, path + 1) : NULL;

    if (name == NULL || (name[0] != '\0' && block_is_whole(root, name)))
        return name;
    char *parent = block_partition_parent(name);

    free(name);
    if (parent[0] != '\0' && block_is_whole(root, parent))
        return parent;
    free(parent);
    return NULL;
}

static void write_vdev(struct collector *collector, const char *pool, const struct zpool_vdev *vdev)
{
    char *name = xstrndup(vdev->name.data, vdev->name.length);
    char *top_level = xstrndup(vdev->top_level.data, vdev->top_level.length);
    char *device = is_at_its_path(vdev) ? device_at(collector->root, name) : NULL;
    const struct tag tags[] = {
        {"pool", pool},           {"vdev", name},     {"class", vdev->vdev_class},
        {"top_level", top_level}, {"device", device},
    };

    point_begin_tagged(collector, "zfsstat", tags, COUNT_OF(tags));
    if (vdev->state != ZFS_STATE_UNKNOWN)
        point_unsigned(collector, "vdev_state", vdev->state);
    write_errors(collector, vdev);
    point_rounded(collector, "slow_ios", vdev->slow_ios);
    point_rounded(collector, "in_use", vdev->in_use);
    point_end(collector);
    free(device);
    free(top_level);
    free(name);
}

static void write_vdevs(struct zfs_pool *pool, struct collector *collector,
                        const struct zpool_status *status)
{
    pool->has_spare_in_use = false;
    for (size_t i = 1; i < status->vdev_count; i++) {
        write_vdev(collector, pool->entry.name, &status->vdevs[i]);
        pool->has_spare_in_use |= status->vdevs[i].in_use == 1;
    }
}

static void write_status(struct collector *collector, const struct zpool_status *status)
{
    const int64_t now = collector->tick.timestamp / SECOND;
    const double age = (double)now - status->scrub_ended;

    write_errors(collector, &status->vdevs[0]);
    point_rounded(collector, "data_errors", status->data_errors);
    point_unsigned(collector, "scan", status->scan);
    point_rounded(collector, "scan_percent", status->scan_percent);
    point_rounded(collector, "scan_errors", status->scan_errors);
    point_rounded(collector, "scan_repaired_bytes", status->scan_repaired_bytes);
    /* A timestamp is rounded down, so a scrub can end after it. */
    point_rounded(collector, "scrub_age", age < 0 ? 0 : age);
}

static void write_space(struct collector *collector, const struct zpool_space *space)
{
    point_rounded(collector, "total_bytes", space->total_bytes);
    point_rounded(collector, "used_bytes", space->used_bytes);
    point_rounded(collector, "free_bytes", space->free_bytes);
    if (space->total_bytes > 0)
        point_rounded(collector, "used_percent", space->used_bytes / space->total_bytes * 100);
    point_rounded(collector, "fragmentation_percent", space->fragmentation_percent);
}

/* Runs are timed from the start of their sample, as is the wait for them. */
static bool is_overdue(const struct zpool_query *query, const struct collector *collector)
{
    const struct zpool_settings *settings = collector->spec->settings;

    return query->run != NULL &&
           clock_mono() - query->started >= MIN(ZPOOL_PATIENCE, settings->timeout);
}

/* Writes `unresponsive`, if the pool has been asked. False if a query has failed or is overdue. */
static bool check_queries(const struct zfs_pool *pool, struct collector *collector,
                          struct error *error)
{
    bool has_answer = false;
    bool is_unresponsive = pool->stalled > 0;
    bool ok = true;

    if (pool->stalled > 0)
        ok = fail(error, "it has not finished a write for %s, so zpool is not asked about it",
                  text_duration(pool->stalled - pool->stalled % SECOND).text);
    else if (pool->is_held_back)
        ok = fail(error, "its vdevs are left out, since with a spare in use zpool status would "
                         "wait for the pool that hangs");
    for (enum pool_question i = 0; i < POOL_QUESTION_COUNT; i++) {
        const struct zpool_query *query = &pool->queries[i];
        const bool is_late = is_overdue(query, collector);
        has_answer |= query->has_answer;
        is_unresponsive |= is_late || query->timed_out;
        if (is_late || query->failure != NULL)
            ok = fail(FIRST_ERROR(ok, error), "zpool %s: %s", ARGUMENTS[i][0],
                      is_late ? "it has not answered; the pool may be hung" : query->failure);
    }
    if (has_answer || is_unresponsive)
        point_unsigned(collector, "unresponsive", is_unresponsive);
    return ok;
}

/* Whether there is an answer that has not been used. It counts as used from now on. */
static bool take_answer(struct zpool_query *query, struct span *answer)
{
    const bool has_answer = query->has_answer;

    *answer = buf_span(&query->answer);
    query->has_answer = false;
    return has_answer;
}

bool zfs_pool_report(struct zfs_pool *pool, struct collector *collector, struct error *error)
{
    const struct tag tag = {"pool", pool->entry.name};
    struct zpool_status status = {0};
    struct zpool_space space;
    struct span answer;
    struct error problem;
    bool has_status = false;

    point_begin_tagged(collector, "zfsstat", &tag, 1);
    if (pool->state != ZFS_STATE_UNKNOWN)
        point_unsigned(collector, "state", pool->state);
    bool ok = check_queries(pool, collector, error);
    if (take_answer(&pool->queries[POOL_SPACE], &answer)) {
        if (zpool_space_parse(&space, answer, &problem))
            write_space(collector, &space);
        else
            ok = fail(FIRST_ERROR(ok, error), "zpool list: %s", problem.text);
    }
    if (take_answer(&pool->queries[POOL_STATUS], &answer)) {
        has_status = zpool_status_parse(&status, answer, &problem);
        if (has_status)
            write_status(collector, &status);
        else
            ok = fail(FIRST_ERROR(ok, error), "zpool status: %s", problem.text);
    }
    point_end(collector);
    if (has_status)
        write_vdevs(pool, collector, &status);
    zpool_status_free(&status);
    return ok;
}

void zfs_pool_free(struct zfs_pool *pool)
{
    for (enum pool_question i = 0; i < POOL_QUESTION_COUNT; i++)
        zpool_query_free(&pool->queries[i]);
}
