#include "spool/publish.h"

#include <dirent.h>
#include <inttypes.h>

#include "base/random.h"
#include "spool/reserve.h"

/* A name in tmp/ is one of these, then a batch's name for a file or an id for a stage's folder. */
static const char *const LANE_PREFIXES[LANE_COUNT] = {"points.", "rollups."};
#define REWRITE_PREFIX "rewrite."
#define STAGING_PREFIX "staging."
#define STAGED_PREFIX "staged."

static struct place file_place(const char *prefix, const struct batch *batch)
{
    return disk_place(TMP_FOLDER "/%s%s", prefix, batch_name(batch).text);
}

static struct place stage_place(const char *prefix, uint64_t id)
{
    return disk_place(TMP_FOLDER "/%s%" PRIu64, prefix, id);
}

static bool claim(struct claims *claims, const struct spool *spool, uint64_t id,
                  struct error *error)
{
    return claims_open(claims, spool, error) &&
           (claims_take(claims, TMP_FOLDER, id) ||
            fail_errno(error, "cannot claim a file in %s", spool->path));
}

static bool write_file(const struct spool *spool, const char *path, struct span stored,
                       struct error *error)
{
    return reserve_write(spool, path, stored, error) ||
           (error->code == ENOENT && disk_make_folder(spool, TMP_FOLDER, error) &&
            reserve_write(spool, path, stored, error));
}

static bool link_into(const struct spool *spool, const char *path, const struct strlist *queues,
                      enum shelf shelf, const struct batch *batch, struct error *error)
{
    for (size_t i = 0; i < queues->count; i++)
        if (!queue_link(spool, path, queues->items[i], shelf, batch, error))
            return false;
    return true;
}

/* A ready shelf that is gone was emptied and renewed after the link, so the batch is settled. */
static bool sync_shelves(const struct spool *spool, const struct strlist *queues, enum shelf shelf,
                         struct error *error)
{
    for (size_t i = 0; i < queues->count; i++)
        if (!disk_sync(spool, queue_shelf_place(queues->items[i], shelf).text, error) &&
            error->code != ENOENT)
            return false;
    return true;
}

static bool distribute(const struct spool *spool, const char *path, const struct strlist *queues,
                       enum shelf shelf, const struct batch *batch, struct error *error)
{
    return link_into(spool, path, queues, shelf, batch, error) &&
           sync_shelves(spool, queues, shelf, error) && disk_remove(spool, path, error);
}

static bool publish(const struct spool *spool, const char *prefix, const struct strlist *queues,
                    enum shelf shelf, const struct batch *batch, struct span stored,
                    struct error *error)
{
    const struct place place = file_place(prefix, batch);
    struct claims claims;
    const bool ok = claim(&claims, spool, batch->id, error) &&
                    write_file(spool, place.text, stored, error) &&
                    distribute(spool, place.text, queues, shelf, batch, error);

    claims_close(&claims);
    return ok;
}

bool publish_batch(const struct spool *spool, const struct routes *routes, enum lane lane,
                   const struct batch *batch, struct span stored, struct error *error)
{
    return publish(spool, LANE_PREFIXES[lane], &routes->queues[lane], SHELF_READY, batch, stored,
                   error);
}

bool publish_rewrite(const struct spool *spool, const struct strlist *queues, enum shelf shelf,
                     const struct batch *batch, struct span stored, struct error *error)
{
    return publish(spool, REWRITE_PREFIX, queues, shelf, batch, stored, error);
}

static void add_staged(const char *name, unsigned char type, void *batches)
{
    struct batch batch;

    if (type == DT_REG && batch_parse_name(name, &batch))
        batch_list_add(batches, &batch);
}

/* Links a stage's batches into `queues`, which may be none, and removes the stage. */
static bool empty_stage(const struct spool *spool, const char *folder, const struct strlist *queues,
                        struct error *error)
{
    struct batch_list batches = {0};
    bool ok = disk_walk(spool, folder, add_staged, &batches, error);

    for (size_t i = 0; ok && i < batches.count; i++) {
        const struct place place = disk_place("%s/%s", folder, batch_name(&batches.items[i]).text);
        ok = link_into(spool, place.text, queues, SHELF_READY, &batches.items[i], error);
    }
    ok = ok && sync_shelves(spool, queues, SHELF_READY, error);
    for (size_t i = 0; ok && i < batches.count; i++)
        ok = disk_remove(
            spool, disk_place("%s/%s", folder, batch_name(&batches.items[i]).text).text, error);
    batch_list_free(&batches);
    return ok &&
           (disk_rmdir(spool, folder, error) || error->code == ENOENT || error->code == ENOTEMPTY);
}

bool stage_begin(struct stage *stage, const struct spool *spool, struct error *error)
{
    *stage = (struct stage){.spool = spool, .id = random_u64()};
    return claim(&stage->claims, spool, stage->id, error) &&
           disk_make_folder(spool, TMP_FOLDER, error) &&
           disk_make_folder(spool, stage_place(STAGING_PREFIX, stage->id).text, error);
}

bool stage_add(const struct stage *stage, const struct batch *batch, struct span stored,
               struct error *error)
{
    const struct place place =
        disk_place("%s/%s", stage_place(STAGING_PREFIX, stage->id).text, batch_name(batch).text);

    return reserve_write(stage->spool, place.text, stored, error);
}

bool stage_commit(struct stage *stage, const struct routes *routes, struct error *error)
{
    const struct spool *spool = stage->spool;
    const struct place staging = stage_place(STAGING_PREFIX, stage->id);
    const struct place staged = stage_place(STAGED_PREFIX, stage->id);

    stage->committed = disk_sync(spool, staging.text, error) &&
                       disk_rename(spool, staging.text, staged.text, error);
    return stage->committed && disk_sync(spool, TMP_FOLDER, error) &&
           empty_stage(spool, staged.text, &routes->queues[LANE_POINTS], error);
}

void stage_end(struct stage *stage)
{
    struct error left_to_the_janitor;

    if (!stage->committed)
        empty_stage(stage->spool, stage_place(STAGING_PREFIX, stage->id).text, &(struct strlist){0},
                    &left_to_the_janitor);
    claims_close(&stage->claims);
}

struct tidying {
    const struct spool *spool;
    const struct routes *routes;
    struct claims claims;
};

static bool finish_file(const struct tidying *tidying, const char *path, enum lane lane,
                        const struct batch *batch, struct error *error)
{
    const struct strlist *queues = &tidying->routes->queues[lane];
    struct buf stored = {0};
    const enum fetch_result result = queue_fetch(tidying->spool, path, batch, &stored, error);

    buf_free(&stored);
    if (result == FETCH_DAMAGED)
        return disk_remove(tidying->spool, path, error);
    if (result != FETCH_WHOLE)
        return result == FETCH_GONE;
    /* Its writer may have died before it synced. */
    return disk_sync(tidying->spool, path, error) &&
           distribute(tidying->spool, path, queues, SHELF_READY, batch, error);
}

/* Whether `name` is `prefix` and a batch's name, and its writer is gone. */
static bool is_abandoned_file(const struct tidying *tidying, const char *name, const char *prefix,
                              struct batch *batch)
{
    struct span rest = span_of(name);

    return span_strip_prefix(&rest, prefix) && batch_parse_name(rest.data, batch) &&
           claims_take(&tidying->claims, TMP_FOLDER, batch->id);
}

static bool is_abandoned_stage(const struct tidying *tidying, const char *name, const char *prefix,
                               uint64_t *id)
{
    struct span rest = span_of(name);

    return span_strip_prefix(&rest, prefix) && span_to_u64(rest, id) &&
           claims_take(&tidying->claims, TMP_FOLDER, *id);
}

static bool tidy(const struct tidying *tidying, const char *name, struct error *error)
{
    const struct spool *spool = tidying->spool;
    struct batch batch;
    uint64_t id = 0;

    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        if (is_abandoned_file(tidying, name, LANE_PREFIXES[lane], &batch))
            return finish_file(tidying, file_place(LANE_PREFIXES[lane], &batch).text, lane, &batch,
                               error);
    if (is_abandoned_file(tidying, name, REWRITE_PREFIX, &batch))
        return disk_remove(spool, file_place(REWRITE_PREFIX, &batch).text, error);
    if (is_abandoned_stage(tidying, name, STAGING_PREFIX, &id))
        return empty_stage(spool, stage_place(STAGING_PREFIX, id).text, &(struct strlist){0},
                           error);
    if (is_abandoned_stage(tidying, name, STAGED_PREFIX, &id))
        return empty_stage(spool, stage_place(STAGED_PREFIX, id).text,
                           &tidying->routes->queues[LANE_POINTS], error);
    return true;
}

static void add_name(const char *name, unsigned char type, void *names)
{
    (void)type;
    strlist_add(names, name);
}

bool publish_leftovers(const struct spool *spool, const struct routes *routes, struct error *error)
{
    struct tidying tidying = {spool, routes, {-1}};
    struct strlist names = {0};
    const bool ready = disk_walk(spool, TMP_FOLDER, add_name, &names, error) &&
                       (names.count == 0 || claims_open(&tidying.claims, spool, error));
    struct error problem;
    bool ok = ready;

    for (size_t i = 0; ready && i < names.count; i++) {
        if (!tidy(&tidying, names.items[i], &problem)) {
            *error = problem;
            ok = false;
        }
    }
    claims_close(&tidying.claims);
    strlist_free(&names);
    return ok;
}
