#include "pipeline/sink/rollup_state.h"

#include <dirent.h>
#include <inttypes.h>

#include "base/io/loop.h"
#include "base/io/statefile.h"
#include "base/log.h"
#include "spool/write/publish.h"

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
    const bool found = fs_read(spool, path, SAVED_SIZE_LIMIT, &contents, error);
    struct span text = buf_span(&contents);

    if (found && !(statefile_decode(&text, FORMAT_KIND, FORMAT_VERSION, &damage) &&
                   rollup_restore(rollup, text)))
        log_warning("the minute saved in %s/%s is lost: %s", spool->path, path, damage.text);
    buf_free(&contents);
    return found;
}

/* Keeps a collector from resuming a minute while it is being queued. ENOENT if it is not to be had.
 */
static bool lock_saved_file(struct filelocks *locks, const struct spool *spool, const char *path,
                            struct error *error)
{
    if (!filelocks_open(locks, spool, error))
        return false;
    if (filelocks_try(locks, DIRECTORY, span_hash(span_of(path))))
        return true;
    error_set(error, ENOENT, "%s is in use", path);
    return false;
}

/* The file is removed at once. If it outlived a crash, it would overwrite the complete minute. */
static void resume(const struct rollup_state *state)
{
    const char *path = state->location.text;
    struct spool spool;
    struct filelocks locks = {-1};
    struct stat status;
    struct error error;
    const bool ok = spool_open(&spool, state->spool_dir, SPOOL_EXISTING, &error) &&
                    fs_stat(&spool, path, &status, &error) &&
                    lock_saved_file(&locks, &spool, path, &error) &&
                    restore(state->rollup, &spool, path, &error) &&
                    fs_remove(&spool, path, &error) && fs_sync(&spool, DIRECTORY, &error);

    if (!ok && error.code != ENOENT)
        log_warning("cannot continue from the saved minute: %s", error.text);
    filelocks_close(&locks);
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
    state->location = fs_path(DIRECTORY "/%016" PRIx64, span_hash(span_of(section)));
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
                    fs_make_directory(&spool, DIRECTORY, error) &&
                    fs_write(&spool, state->location.text, buf_span(&contents), error) &&
                    fs_sync(&spool, DIRECTORY, error);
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
struct direct_sink {
    struct sink sink;
    const struct spool *spool;
    const struct routes *routes;
    struct batch_builder builder;
    bool ok;
    struct error *error;
};

static void publish_builder(struct direct_sink *direct)
{
    if (direct->ok && direct->builder.points > 0) {
        const struct batch batch = batch_builder_finish(&direct->builder, clock_wall());
        struct queue_fault in_the_ledger = {0};
        direct->ok = publish_batch(direct->spool, direct->routes, STREAM_ROLLUPS, &batch,
                                   &direct->builder, &in_the_ledger, direct->error);
    }
    batch_builder_free(&direct->builder);
}

static void write_lines(struct sink *sink, enum lines_kind kind, struct span text, size_t points)
{
    struct direct_sink *direct = CONTAINER_OF(sink, struct direct_sink, sink);

    if (direct->routes->queues[STREAM_ROLLUPS].count > 0 && kind == LINES_ROLLUP)
        batch_builder_add(&direct->builder, text, points);
    if (direct->builder.text_size >= BATCH_TEXT_TARGET)
        publish_builder(direct);
}

/* Sets `*removed` if the file's minutes have all ended, or if `abandoned`. */
static bool queue_file(struct direct_sink *direct, const char *path, bool abandoned, bool *removed)
{
    struct rollup *rollup = rollup_new(&direct->sink);
    struct filelocks locks;

    direct->ok = lock_saved_file(&locks, direct->spool, path, direct->error) &&
                 restore(rollup, direct->spool, path, direct->error);
    if (direct->ok && (abandoned || rollup_has_ended(rollup, clock_wall()))) {
        rollup_drain(rollup);
        publish_builder(direct);
        direct->ok = direct->ok && fs_remove(direct->spool, path, direct->error);
        *removed = direct->ok;
    }
    filelocks_close(&locks);
    rollup_free(rollup);
    return direct->ok;
}

static void add_file(const char *name, unsigned char type, void *names)
{
    if (type == DT_REG)
        strlist_add(names, name);
}

bool rollup_state_queue_ended(const struct spool *spool, const struct routes *routes,
                              const struct clock_steps *steps, bool agent_runs, size_t *left,
                              struct error *error)
{
    struct direct_sink direct = {{.write_lines = write_lines}, spool, routes, .error = error};
    struct strlist names = {0};
    bool ok = fs_walk(spool, DIRECTORY, add_file, &names, error);

    *left = 0;
    for (size_t i = 0; ok && i < names.count; i++) {
        const struct spool_path path = fs_path(DIRECTORY "/%s", names.items[i]);
        struct stat status;
        bool removed = false;
        ok = fs_stat(spool, path.text, &status, error);
        if (ok) {
            const int64_t saved_at = status.st_mtime * SECOND;
            const bool abandoned = clock_steps_age(steps, saved_at) > ROLLUP_STATE_MAX_AGE;
            /* A file from the future means that the clock was set back, and may be set right. */
            if (abandoned || (!agent_runs && saved_at <= clock_wall()))
                ok = queue_file(&direct, path.text, abandoned, &removed);
        }
        *left += ok && !removed ? 1 : 0;
        ok = ok || error->code == ENOENT; /* its collector has taken it */
    }
    strlist_free(&names);
    return ok;
}
