#include "pipeline/sink/rollup_state.h"

#include <dirent.h>
#include <inttypes.h>

#include "base/log.h"
#include "base/loop.h"
#include "base/statefile.h"
#include "spool/publish.h"

#define DIRECTORY "minutes"
#define FORMAT_KIND "minutes"
#define SAVED_SIZE_LIMIT GIB

enum {
    FORMAT_VERSION = 1
};

struct rollup_state {
    struct rollup *rollup;
    const char *spool_dir;
    struct spool_path location;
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

    if (found && !(statefile_decode(&text, FORMAT_KIND, FORMAT_VERSION, &damage) &&
                   rollup_restore(rollup, text)))
        log_warning("the minute saved in %s/%s is lost: %s", spool->path, path, damage.text);
    buf_free(&contents);
    return found;
}

/* The file goes at once. If it outlived a crash, its part would overwrite the finished minute. */
static void resume(const struct rollup_state *state)
{
    struct spool spool;
    struct error error;
    const bool ok = spool_open(&spool, state->spool_dir, SPOOL_EXISTING, &error) &&
                    restore(state->rollup, &spool, state->location.text, &error) &&
                    disk_remove(&spool, state->location.text, &error) &&
                    disk_sync(&spool, DIRECTORY, &error);

    if (!ok && error.code != ENOENT)
        log_warning("cannot go on from the saved minute: %s", error.text);
    spool_close(&spool);
}

static void on_sweep_due(uv_timer_t *timer)
{
    const struct rollup_state *state = timer->data;

    rollup_sweep(state->rollup, clock_wall());
    loop_after(timer, ROLLUP_SWEEP_INTERVAL, on_sweep_due);
}

struct rollup_state *rollup_state_start(struct sink *next, const char *spool_dir,
                                        const char *section)
{
    struct rollup_state *state = xcalloc(1, sizeof *state);

    state->rollup = rollup_new(next);
    state->spool_dir = spool_dir;
    state->location = disk_path(DIRECTORY "/%016" PRIx64, span_hash(span_of(section)));
    state->timer = loop_timer(state);
    resume(state);
    on_sweep_due(state->timer);
    return state;
}

struct sink *rollup_state_sink(struct rollup_state *state)
{
    return rollup_sink(state->rollup);
}

static bool save(const struct rollup_state *state, struct span minutes, struct error *error)
{
    struct spool spool;
    struct buf contents = {0};

    statefile_encode(&contents, FORMAT_KIND, FORMAT_VERSION, minutes);
    const bool ok = spool_open(&spool, state->spool_dir, SPOOL_CREATE, error) &&
                    disk_make_directory(&spool, DIRECTORY, error) &&
                    disk_write(&spool, state->location.text, buf_span(&contents), error) &&
                    disk_sync(&spool, DIRECTORY, error);
    spool_close(&spool);
    buf_free(&contents);
    return ok;
}

void rollup_state_stop(struct rollup_state *state)
{
    struct buf minutes = {0};
    struct error error;

    rollup_save(state->rollup, &minutes);
    if (minutes.length > 0 && !save(state, buf_span(&minutes), &error)) {
        log_warning("the open minute is sent unfinished: %s", error.text);
        rollup_drain(state->rollup);
    }
    buf_free(&minutes);
    loop_close(state->timer);
    rollup_free(state->rollup);
    free(state);
}

/* Queueing saved minutes, with no collector and no publisher */

/* A sink that publishes as it goes. A draining rollup only ever calls `write_lines`. */
struct release {
    struct sink sink;
    const struct spool *spool;
    const struct routes *routes;
    int64_t now;
    struct batch_list *lent; /* NULL if the minutes are moved for good */
    struct batch_builder builder;
    bool ok;
    struct error *error;
};

static void publish_builder(struct release *release)
{
    if (release->ok && release->builder.points > 0) {
        const struct batch batch = batch_builder_finish(&release->builder, release->now);
        if (release->lent != NULL)
            batch_list_add(release->lent, &batch);
        release->ok = publish_batch(release->spool, release->routes, STREAM_ROLLUPS, &batch,
                                    buf_span(&release->builder.compressed), release->error);
    }
    batch_builder_free(&release->builder);
}

static void take_released(struct sink *sink, enum lines_kind kind, struct span text, size_t points)
{
    struct release *release = CONTAINER_OF(sink, struct release, sink);

    if (release->routes->queues[STREAM_ROLLUPS].count > 0 && kind == LINES_ROLLUP)
        batch_builder_add(&release->builder, text, points);
    if (release->builder.text_size >= BATCH_TEXT_TARGET)
        publish_builder(release);
}

static bool publish_file(struct release *release, const char *path)
{
    struct rollup *rollup = rollup_new(&release->sink);

    release->ok = restore(rollup, release->spool, path, release->error);
    rollup_drain(rollup);
    publish_builder(release);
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
    return status.st_mtime >= (release->now - ROLLUP_STATE_MAX_AGE) / SECOND ||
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
    struct release release = {
        {.write_lines = take_released}, spool, routes, now, lent, .error = error};
    struct strlist names = {0};
    bool ok = disk_walk(spool, DIRECTORY, add_file, &names, error);

    /* A file that has vanished was taken by its collector. */
    for (size_t i = 0; ok && i < names.count; i++)
        ok = release_file(&release, disk_path(DIRECTORY "/%s", names.items[i]).text) ||
             error->code == ENOENT;
    strlist_free(&names);
    return ok;
}

bool rollup_state_queue_abandoned(const struct spool *spool, const struct routes *routes,
                                  int64_t now, struct error *error)
{
    return release_files(spool, routes, now, NULL, error);
}

struct rollup_copies rollup_state_queue_copies(const char *spool_dir, const struct routes *routes)
{
    struct rollup_copies copies = {spool_dir, routes};
    struct spool spool;
    struct error error;

    if (routes->queues[STREAM_ROLLUPS].count == 0)
        return copies;
    if (!spool_open(&spool, spool_dir, SPOOL_CREATE, &error) ||
        !release_files(&spool, routes, clock_wall(), &copies.batches, &error))
        log_warning("the saved minutes cannot be sent now: %s", error.text);
    spool_close(&spool);
    return copies;
}

void rollup_state_remove_copies(struct rollup_copies *copies)
{
    struct spool spool;
    struct error error;

    if (copies->batches.count == 0)
        return;
    const struct strlist *queues = &copies->routes->queues[STREAM_ROLLUPS];
    bool ok = spool_open(&spool, copies->spool_dir, SPOOL_EXISTING, &error);
    for (size_t queue = 0; queue < queues->count; queue++)
        for (size_t i = 0; ok && i < copies->batches.count; i++)
            ok = queue_remove(&spool, queues->items[queue], SUBDIR_READY, &copies->batches.items[i],
                              &error);
    if (!ok)
        log_warning("an unfinished minute stays queued: %s", error.text);
    spool_close(&spool);
    batch_list_free(&copies->batches);
}
