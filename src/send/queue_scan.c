#include "send/queue_scan.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io/file.h"

#define INTERVAL (5 * SECOND)

/* Without inotify; and with new files that cannot be sent yet, to measure how the backlog grows. */
#define SHORT_INTERVAL SECOND

/* Collectors publish at about the same time, and their files should share a request. */
#define GATHER_TIME (100 * MILLISECOND)

enum {
    /* Listing a long queue may take one part in this of the time, so that draining stays linear. */
    COST_FACTOR = 10,
    EVENT_BUFFER_SIZE = 4096,
};

/* Further events say nothing new until the queue has been listed, and so need not wake us. */
static void on_event(uv_poll_t *poll, int status, int events)
{
    struct queue_scan *scan = poll->data;

    (void)status;
    (void)events;
    loop_check(uv_poll_stop(poll));
    if (scan->stale)
        return;
    scan->stale = true;
    scan->gathered_at = clock_mono() + GATHER_TIME;
    scan->on_change(scan->owner);
}

/* Drops the events that the listing about to be made will cover, and waits for the next. */
static void await_events(const struct queue_scan *scan)
{
    char buffer[EVENT_BUFFER_SIZE];

    if (scan->notify == NULL || uv_is_active((const uv_handle_t *)scan->notify))
        return;
    while (read(scan->notify_fd, buffer, sizeof buffer) > 0)
        continue;
    loop_check(uv_poll_start(scan->notify, UV_READABLE, on_event));
}

void queue_scan_open(struct queue_scan *scan)
{
    scan->stale = true;
    scan->notify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (scan->notify_fd >= 0)
        scan->notify = loop_watch(scan->notify_fd, UV_READABLE, on_event, scan);
}

void queue_scan_close(struct queue_scan *scan)
{
    loop_close(scan->notify);
    file_close(&scan->notify_fd);
}

int64_t queue_scan_due(const struct queue_scan *scan, bool wanted)
{
    int64_t interval = scan->watched && !scan->stale ? INTERVAL : SHORT_INTERVAL;

    if (scan->stale && wanted)
        interval = 0;
    return MAX(scan->listed_at + MAX(interval, COST_FACTOR * scan->cost), scan->gathered_at);
}

/* The janitor replaces a directory that has grown large, so the watch is set again each time. */
static bool watch(const struct queue_scan *scan)
{
    char *path =
        xformat("%s/%s", scan->spool_dir, queue_subdir_path(scan->queue, SUBDIR_READY).text);
    const bool watched = inotify_add_watch(scan->notify_fd, path, IN_CREATE | IN_MOVED_TO) >= 0;

    free(path);
    return watched;
}

static bool has_files_in_sequence(const struct queue_scan *scan, const struct batch_list *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (scan->all_in_sequence || batch_is_in_sequence(&files->items[i]))
            return true;
    return false;
}

/*
 * A listing may miss a file that is created while it runs, and still return a later one. Whatever
 * two listings in a row begin with alike has no such gap.
 */
static bool find_gapless_start(struct queue_scan *scan, const struct spool *spool,
                               struct queue_listing *listing, struct error *error)
{
    const struct batch_list *files = &listing->files;
    struct batch_list second = {0};
    const bool ok = queue_list(spool, scan->queue, SUBDIR_READY, &second, error);

    while (listing->gapless < MIN(files->count, second.count) &&
           files->items[listing->gapless].id == second.items[listing->gapless].id)
        listing->gapless++;
    scan->stale = listing->gapless < MAX(files->count, second.count);
    batch_list_free(&second);
    return ok;
}

static bool list_files(struct queue_scan *scan, const struct spool *spool,
                       struct queue_listing *listing, struct error *error)
{
    struct error reported_by_the_publisher;

    scan->watched = watch(scan);
    if (!scan->watched && errno == ENOENT &&
        queue_create(spool, scan->queue, &reported_by_the_publisher))
        scan->watched = watch(scan);
    /* Files that cannot be removed would be sent again and again. */
    if (!queue_check_writable(spool, scan->queue, error) ||
        !queue_list(spool, scan->queue, SUBDIR_READY, &listing->files, error))
        return false;
    return !has_files_in_sequence(scan, &listing->files) ||
           find_gapless_start(scan, spool, listing, error);
}

bool queue_scan_list(struct queue_scan *scan, struct queue_listing *listing, struct error *error)
{
    const int64_t start = clock_mono();
    struct spool spool;

    scan->stale = false;
    await_events(scan);
    const bool ok = spool_open(&spool, scan->spool_dir, SPOOL_EXISTING, error) &&
                    list_files(scan, &spool, listing, error);
    spool_close(&spool);
    scan->listed_at = clock_mono();
    scan->cost = MIN(scan->listed_at - start, INTERVAL / COST_FACTOR);
    return ok;
}
