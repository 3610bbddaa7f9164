#include "pipeline/sink/rollup_state.h"

#include <dirent.h>
#include <inttypes.h>

#include "base/log.h"
#include "base/loop.h"
#include "base/statefile.h"
#include "spool/publish.h"

#define FOLDER "minutes"
#define FORMAT_KIND "minutes"
#define SAVED_SIZE_LIMIT GIB

enum {
    FORMAT_VERSION = 1
};

struct keeper {
    struct rollup *rollup;
    const char *spool_path;
    struct place place;
    uv_timer_t *timer;
};

/* A damaged file is only reported, so that it is then removed like any other. */
static bool restore(struct rollup *rollup, const struct spool *spool, const char *path,
                    struct error *error)
{
    struct buf contents = {0};
    struct error damage = {.text = "it holds something else"};
    const bool found = disk_read(spool, path, SAVED_SIZE_LIMIT, &contents, error);
    struct span text = buf_span(&contents);

    if (found &&
        !(seal_open(&text, FORMAT_KIND, FORMAT_VERSION, &damage) && rollup_restore(rollup, text)))
        log_warning("the minute saved in %s/%s is lost: %s", spool->path, path, damage.text);
    buf_free(&contents);
    return found;
}

/* The file goes at once. If it outlived a crash, its part would overwrite the finished minute. */
static void resume(const struct keeper *keeper)
{
    struct spool spool;
    struct error error;
    const bool ok = spool_open(&spool, keeper->spool_path, SPOOL_LOOK, &error) &&
                    restore(keeper->rollup, &spool, keeper->place.text, &error) &&
                    disk_remove(&spool, keeper->place.text, &error) &&
                    disk_sync(&spool, FOLDER, &error);

    if (!ok && error.code != ENOENT)
        log_warning("cannot go on from the saved minute: %s", error.text);
    spool_close(&spool);
}

static void on_sweep_due(uv_timer_t *timer)
{
    const struct keeper *keeper = timer->data;

    rollup_sweep(keeper->rollup, clock_wall());
    loop_after(timer, ROLLUP_SWEEP_INTERVAL, on_sweep_due);
}

struct keeper *keeper_start(struct sink *next, const char *spool_path, const char *section)
{
    struct keeper *keeper = xcalloc(1, sizeof *keeper);

    keeper->rollup = rollup_new(next);
    keeper->spool_path = spool_path;
    keeper->place = disk_place(FOLDER "/%016" PRIx64, span_hash(span_of(section)));
    keeper->timer = loop_timer(keeper);
    resume(keeper);
    on_sweep_due(keeper->timer);
    return keeper;
}

struct sink *keeper_sink(struct keeper *keeper)
{
    return rollup_sink(keeper->rollup);
}

static bool save(const struct keeper *keeper, struct span minutes, struct error *error)
{
    struct spool spool;
    struct buf contents = {0};

    seal_add(&contents, FORMAT_KIND, FORMAT_VERSION, minutes);
    const bool ok = spool_open(&spool, keeper->spool_path, SPOOL_CREATE, error) &&
                    disk_make_folder(&spool, FOLDER, error) &&
                    disk_write(&spool, keeper->place.text, buf_span(&contents), error) &&
                    disk_sync(&spool, FOLDER, error);
    spool_close(&spool);
    buf_free(&contents);
    return ok;
}

void keeper_stop(struct keeper *keeper)
{
    struct buf minutes = {0};
    struct error error;

    rollup_save(keeper->rollup, &minutes);
    if (minutes.length > 0 && !save(keeper, buf_span(&minutes), &error)) {
        log_warning("the open minute is sent unfinished: %s", error.text);
        rollup_drain(keeper->rollup);
    }
    buf_free(&minutes);
    loop_close(keeper->timer);
    rollup_free(keeper->rollup);
    free(keeper);
}

/* Queueing saved minutes, with no collector and no publisher */

/* A sink that publishes as it goes. A draining rollup only ever calls `take`. */
struct release {
    struct sink sink;
    const struct spool *spool;
    const struct routes *routes;
    int64_t now;
    struct batch_list *lent; /* NULL if the minutes are moved for good */
    struct draft draft;
    bool ok;
    struct error *error;
};

static void publish_draft(struct release *release)
{
    if (release->ok && release->draft.points > 0) {
        const struct batch batch = draft_seal(&release->draft, release->now);
        if (release->lent != NULL)
            batch_list_add(release->lent, &batch);
        release->ok = publish_batch(release->spool, release->routes, LANE_ROLLUPS, &batch,
                                    buf_span(&release->draft.packed), release->error);
    }
    draft_free(&release->draft);
}

static void take_released(struct sink *sink, enum lines_kind kind, struct span text, size_t points)
{
    struct release *release = CONTAINER_OF(sink, struct release, sink);

    if (release->routes->queues[LANE_ROLLUPS].count > 0 && kind == LINES_ROLLUP)
        draft_add(&release->draft, text, points);
    if (release->draft.text_size >= BATCH_TEXT_TARGET)
        publish_draft(release);
}

static bool publish_file(struct release *release, const char *path)
{
    struct rollup *rollup = rollup_new(&release->sink);

    release->ok = restore(rollup, release->spool, path, release->error);
    rollup_drain(rollup);
    publish_draft(release);
    rollup_free(rollup);
    return release->ok;
}

static bool release_file(struct release *release, const char *path)
{
    struct stat status;

    if (release->lent != NULL)
        return publish_file(release, path);
    if (!disk_stat(release->spool, path, &status, release->error))
        return false;
    return status.st_mtime >= (release->now - KEEPER_PATIENCE) / SECOND ||
           (publish_file(release, path) && disk_remove(release->spool, path, release->error));
}

static void add_file(const char *name, unsigned char type, void *names)
{
    if (type == DT_REG)
        strlist_add(names, name);
}

static bool release_files(const struct spool *spool, const struct routes *routes, int64_t now,
                          struct batch_list *lent, struct error *error)
{
    struct release release = {{.take = take_released}, spool, routes, now, lent, .error = error};
    struct strlist names = {0};
    bool ok = disk_walk(spool, FOLDER, add_file, &names, error);

    /* A file that has vanished was taken by its collector. */
    for (size_t i = 0; ok && i < names.count; i++)
        ok = release_file(&release, disk_place(FOLDER "/%s", names.items[i]).text) ||
             error->code == ENOENT;
    strlist_free(&names);
    return ok;
}

bool keeper_release(const struct spool *spool, const struct routes *routes, int64_t now,
                    struct error *error)
{
    return release_files(spool, routes, now, NULL, error);
}

struct loan keeper_lend(const char *spool_path, const struct routes *routes)
{
    struct loan loan = {spool_path, routes};
    struct spool spool;
    struct error error;

    if (routes->queues[LANE_ROLLUPS].count == 0)
        return loan;
    if (!spool_open(&spool, spool_path, SPOOL_CREATE, &error) ||
        !release_files(&spool, routes, clock_wall(), &loan.batches, &error))
        log_warning("the saved minutes cannot be sent now: %s", error.text);
    spool_close(&spool);
    return loan;
}

void keeper_recall(struct loan *loan)
{
    struct spool spool;
    struct error error;

    if (loan->batches.count == 0)
        return;
    const struct strlist *queues = &loan->routes->queues[LANE_ROLLUPS];
    bool ok = spool_open(&spool, loan->spool_path, SPOOL_LOOK, &error);
    for (size_t queue = 0; queue < queues->count; queue++)
        for (size_t i = 0; ok && i < loan->batches.count; i++)
            ok = queue_remove(&spool, queues->items[queue], SHELF_READY, &loan->batches.items[i],
                              &error);
    if (!ok)
        log_warning("an unfinished minute stays queued: %s", error.text);
    spool_close(&spool);
    batch_list_free(&loan->batches);
}
