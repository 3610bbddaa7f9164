#include "collectors/linux/zfs/zpool_query.h"

#include <errno.h>
#include <fcntl.h>

#define CONTROL_DEVICE "dev/zfs"

/* Some 30,000 vdevs. */
#define ANSWER_LIMIT (4 * MIB)

/* It is opened as zpool does it, since access() knows nothing of a unit's DevicePolicy. */
bool zpool_is_usable(const struct collector *collector)
{
    const struct zpool_settings *settings = collector->spec->settings;

    if (collector->root->replaying)
        return true;
    if (settings->zpool.count == 0)
        return false;
    char *path = root_path(collector->root, CONTROL_DEVICE);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    const bool is_usable = fd >= 0;

    file_close(&fd);
    free(path);
    return is_usable;
}

/* The caller frees it. */
static char *path_in_snapshot(const struct zpool_query *query)
{
    return xformat("zpool/%s.%s", query->pool, query->arguments[0]);
}

static void on_run_done(const struct subprocess_result *result, void *owner)
{
    struct zpool_query *query = owner;
    const struct zpool_settings *settings = query->collector->spec->settings;
    struct error error;

    query->run = NULL;
    query->timed_out = !result->ok && clock_mono() - query->started >= settings->timeout;
    free(query->failure);
    query->failure = NULL;
    if (result->ok) {
        char *path = path_in_snapshot(query);
        root_copy(query->collector->root, path, result->output);
        free(path);
        query->has_answer = true;
        query->answer.length = 0;
        buf_add_span(&query->answer, result->output);
    } else if (result->failure.code != ENOENT ||
               strcmp(settings->zpool.items[0], DEFAULT_ZPOOL) != 0) {
        subprocess_describe(result, &error);
        query->failure = xstrdup(error.text);
    }
    query->on_done(query->collector);
}

static void start_run(struct zpool_query *query)
{
    const struct zpool_settings *settings = query->collector->spec->settings;
    const char *search_path = getenv("PATH");
    struct strlist argv = {0};
    struct strlist environment = {0};

    for (size_t i = 0; i < settings->zpool.count; i++)
        strlist_add(&argv, settings->zpool.items[i]);
    for (const char *const *argument = query->arguments; *argument != NULL; argument++)
        strlist_add(&argv, *argument);
    strlist_add(&argv, query->pool);
    /* A locale, a time zone and several variables of zpool's own would change its output. */
    strlist_add(&environment, "TZ=UTC0");
    if (search_path != NULL)
        strlist_format(&environment, "PATH=%s", search_path);
    query->started = query->collector->tick.mono;
    query->run = subprocess_start(&(struct subprocess_options){
        .argv = argv.items,
        .environment = environment.items,
        .deadline = settings->timeout,
        .output_limit = ANSWER_LIMIT,
        .wait_for_exit = true,
        .on_done = on_run_done,
        .owner = query,
    });
    strlist_free(&environment);
    strlist_free(&argv);
}

void zpool_query_start(struct zpool_query *query)
{
    if (query->collector->root->replaying) {
        char *path = path_in_snapshot(query);
        query->has_answer = root_read(query->collector->root, path, &query->answer, NULL);
        free(path);
    } else if (query->run == NULL) {
        start_run(query);
    }
}

void zpool_query_free(struct zpool_query *query)
{
    subprocess_cancel(query->run);
    buf_free(&query->answer);
    free(query->failure);
}
