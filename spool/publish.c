#include "spool/publish.h"

#include <dirent.h>
#include <inttypes.h>

#include "base/random.h"
#include "spool/reserve.h"

/* A name in tmp/ is one of these, then a batch's name for a file or an id for a stage's directory.
 */
static const char *const STREAM_PREFIXES[STREAM_COUNT] = {"points.", "rollups."};
#define REWRITE_PREFIX "rewrite."
#define STAGING_PREFIX "staging."
#define STAGED_PREFIX "staged."

static struct spool_path tmp_file_path(const char *prefix, const struct batch *batch)
{
    return disk_path(TMP_DIRECTORY "/%s%s", prefix, batch_name(batch).text);
}

static struct spool_path stage_path(const char *prefix, uint64_t id)
{
    return disk_path(TMP_DIRECTORY "/%s%" PRIu64, prefix, id);
}

static bool lock_tmp_file(struct filelocks *locks, const struct spool *spool, uint64_t id,
                          struct error *error)
{
    return filelocks_open(locks, spool, error) &&
           (filelocks_try(locks, TMP_DIRECTORY, id) ||
            fail_errno(error, "cannot lock a file in %s", spool->path));
}

static bool write_file(const struct spool *spool, const char *path, struct span stored,
                       struct error *error)
{
    return reserve_write(spool, path, stored, error) ||
           (error->code == ENOENT && disk_make_directory(spool, TMP_DIRECTORY, error) &&
            reserve_write(spool, path, stored, error));
}

static bool link_into(const struct spool *spool, const char *path, const struct strlist *queues,
                      enum queue_subdir subdir, const struct batch *batch, struct error *error)
{
    for (size_t i = 0; i < queues->count; i++)
        if (!queue_link(spool, path, queues->items[i], subdir, batch, error))
            return false;
    return true;
}

/* If the directory is gone, it was emptied and removed after the link: the batch is delivered. */
static bool sync_subdirs(const struct spool *spool, const struct strlist *queues,
                         enum queue_subdir subdir, struct error *error)
{
    for (size_t i = 0; i < queues->count; i++)
        if (!disk_sync(spool, queue_subdir_path(queues->items[i], subdir).text, error) &&
            error->code != ENOENT)
            return false;
    return true;
}

static bool distribute(const struct spool *spool, const char *path, const struct strlist *queues,
                       enum queue_subdir subdir, const struct batch *batch, struct error *error)
{
    return link_into(spool, path, queues, subdir, batch, error) &&
           sync_subdirs(spool, queues, subdir, error) && disk_remove(spool, path, error);
}

static bool publish(const struct spool *spool, const char *prefix, const struct strlist *queues,
                    enum queue_subdir subdir, const struct batch *batch, struct span stored,
                    struct error *error)
{
    const struct spool_path location = tmp_file_path(prefix, batch);
    struct filelocks locks;
    const bool ok = lock_tmp_file(&locks, spool, batch->id, error) &&
                    write_file(spool, location.text, stored, error) &&
                    distribute(spool, location.text, queues, subdir, batch, error);

    filelocks_close(&locks);
    return ok;
}

bool publish_batch(const struct spool *spool, const struct routes *routes, enum stream stream,
                   const struct batch *batch, struct span stored, struct error *error)
{
    return publish(spool, STREAM_PREFIXES[stream], &routes->queues[stream], SUBDIR_READY, batch,
                   stored, error);
}

bool publish_rewrite(const struct spool *spool, const struct strlist *queues,
                     enum queue_subdir subdir, const struct batch *batch, struct span stored,
                     struct error *error)
{
    return publish(spool, REWRITE_PREFIX, queues, subdir, batch, stored, error);
}

static void add_staged(const char *name, unsigned char type, void *batches)
{
    struct batch batch;

    if (type == DT_REG && batch_parse_name(name, &batch))
        batch_list_add(batches, &batch);
}

/* Links a stage's batches into `queues`, which may be none, and removes the stage. */
static bool drain_stage(const struct spool *spool, const char *directory,
                        const struct strlist *queues, struct error *error)
{
    struct batch_list batches = {0};
    bool ok = disk_walk(spool, directory, add_staged, &batches, error);

    /* Oldest first, since a sender with `order = oldest` may take each as soon as it is linked. */
    if (batches.count > 1)
        qsort(batches.items, batches.count, sizeof *batches.items, batch_compare);
    for (size_t i = 0; ok && i < batches.count; i++) {
        const struct spool_path location =
            disk_path("%s/%s", directory, batch_name(&batches.items[i]).text);
        ok = link_into(spool, location.text, queues, SUBDIR_READY, &batches.items[i], error);
    }
    ok = ok && sync_subdirs(spool, queues, SUBDIR_READY, error);
    for (size_t i = 0; ok && i < batches.count; i++)
        ok = disk_remove(
            spool, disk_path("%s/%s", directory, batch_name(&batches.items[i]).text).text, error);
    batch_list_free(&batches);
    return ok && (disk_rmdir(spool, directory, error) || error->code == ENOENT ||
                  error->code == ENOTEMPTY);
}

bool stage_begin(struct stage *stage, const struct spool *spool, struct error *error)
{
    *stage = (struct stage){.spool = spool, .id = random_u64()};
    return lock_tmp_file(&stage->locks, spool, stage->id, error) &&
           disk_make_directory(spool, TMP_DIRECTORY, error) &&
           disk_make_directory(spool, stage_path(STAGING_PREFIX, stage->id).text, error);
}

bool stage_add(const struct stage *stage, const struct batch *batch, struct span stored,
               struct error *error)
{
    const struct spool_path location =
        disk_path("%s/%s", stage_path(STAGING_PREFIX, stage->id).text, batch_name(batch).text);

    return reserve_write(stage->spool, location.text, stored, error);
}

bool stage_commit(struct stage *stage, const struct routes *routes, struct error *error)
{
    const struct spool *spool = stage->spool;
    const struct spool_path staging = stage_path(STAGING_PREFIX, stage->id);
    const struct spool_path staged = stage_path(STAGED_PREFIX, stage->id);

    stage->committed = disk_sync(spool, staging.text, error) &&
                       disk_rename(spool, staging.text, staged.text, error);
    return stage->committed && disk_sync(spool, TMP_DIRECTORY, error) &&
           drain_stage(spool, staged.text, &routes->queues[STREAM_POINTS], error);
}

void stage_end(struct stage *stage)
{
    struct error left_to_the_janitor;

    if (!stage->committed)
        drain_stage(stage->spool, stage_path(STAGING_PREFIX, stage->id).text, &(struct strlist){0},
                    &left_to_the_janitor);
    filelocks_close(&stage->locks);
}

struct recovery {
    const struct spool *spool;
    const struct routes *routes;
    struct filelocks locks;
};

static bool finish_file(const struct recovery *recovery, const char *path, enum stream stream,
                        const struct batch *batch, struct error *error)
{
    const struct strlist *queues = &recovery->routes->queues[stream];
    struct buf stored = {0};
    const enum fetch_result result = queue_fetch(recovery->spool, path, batch, &stored, error);

    buf_free(&stored);
    if (result == FETCH_DAMAGED)
        return disk_remove(recovery->spool, path, error);
    if (result != FETCH_OK)
        return result == FETCH_GONE;
    /* Its writer may have died before it synced. */
    return disk_sync(recovery->spool, path, error) &&
           distribute(recovery->spool, path, queues, SUBDIR_READY, batch, error);
}

/* Whether `name` is `prefix` and a batch's name, and its writer is gone. */
static bool is_abandoned_file(const struct recovery *recovery, const char *name, const char *prefix,
                              struct batch *batch)
{
    struct span rest = span_of(name);

    return span_strip_prefix(&rest, prefix) && batch_parse_name(rest.data, batch) &&
           filelocks_try(&recovery->locks, TMP_DIRECTORY, batch->id);
}

static bool is_abandoned_stage(const struct recovery *recovery, const char *name,
                               const char *prefix, uint64_t *id)
{
    struct span rest = span_of(name);

    return span_strip_prefix(&rest, prefix) && span_to_u64(rest, id) &&
           filelocks_try(&recovery->locks, TMP_DIRECTORY, *id);
}

static bool recover_entry(const struct recovery *recovery, const char *name, struct error *error)
{
    const struct spool *spool = recovery->spool;
    struct batch batch;
    uint64_t id = 0;

    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        if (is_abandoned_file(recovery, name, STREAM_PREFIXES[stream], &batch))
            return finish_file(recovery, tmp_file_path(STREAM_PREFIXES[stream], &batch).text,
                               stream, &batch, error);
    if (is_abandoned_file(recovery, name, REWRITE_PREFIX, &batch))
        return disk_remove(spool, tmp_file_path(REWRITE_PREFIX, &batch).text, error);
    if (is_abandoned_stage(recovery, name, STAGING_PREFIX, &id))
        return drain_stage(spool, stage_path(STAGING_PREFIX, id).text, &(struct strlist){0}, error);
    if (is_abandoned_stage(recovery, name, STAGED_PREFIX, &id))
        return drain_stage(spool, stage_path(STAGED_PREFIX, id).text,
                           &recovery->routes->queues[STREAM_POINTS], error);
    return true;
}

static void add_name(const char *name, unsigned char type, void *names)
{
    (void)type;
    strlist_add(names, name);
}

bool publish_recover(const struct spool *spool, const struct routes *routes, struct error *error)
{
    struct recovery recovery = {spool, routes, {-1}};
    struct strlist names = {0};
    const bool ready = disk_walk(spool, TMP_DIRECTORY, add_name, &names, error) &&
                       (names.count == 0 || filelocks_open(&recovery.locks, spool, error));
    struct error problem;
    bool ok = ready;

    for (size_t i = 0; ready && i < names.count; i++) {
        if (!recover_entry(&recovery, names.items[i], &problem)) {
            *error = problem;
            ok = false;
        }
    }
    filelocks_close(&recovery.locks);
    strlist_free(&names);
    return ok;
}
