#include "send/queue_scan.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define LOOK_INTERVAL (5 * SECOND)
#define UNWATCHED_LOOK_INTERVAL SECOND

enum {
    /* Reading a long queue may take one part in this of the time, so draining stays linear. */
    COST_FACTOR = 10,
    EVENT_BUFFER_SIZE = 4096,
};

static void on_notice(uv_poll_t *poll, int status, int events)
{
    struct listing *listing = poll->data;
    char notices[EVENT_BUFFER_SIZE];

    (void)events;
    if (status < 0 || read(listing->notify_fd, notices, sizeof notices) <= 0)
        return;
    listing->stale = true;
    listing->on_change(listing->owner);
}

void listing_open(struct listing *listing)
{
    listing->stale = true;
    listing->notify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (listing->notify_fd >= 0)
        listing->notify = loop_watch(listing->notify_fd, UV_READABLE, on_notice, listing);
}

void listing_close(struct listing *listing)
{
    loop_close(listing->notify);
    file_close(&listing->notify_fd);
    batch_list_free(&listing->batches);
}

int64_t listing_due(const struct listing *listing)
{
    const int64_t interval = listing->watched ? LOOK_INTERVAL : UNWATCHED_LOOK_INTERVAL;

    return listing->listed_at + MAX(listing->stale ? 0 : interval, COST_FACTOR * listing->cost);
}

/* The janitor renews a shelf that has grown large, so the watch is set again each time. */
static bool watch(const struct listing *listing)
{
    char *path =
        xformat("%s/%s", listing->spool_dir, queue_subdir_path(listing->queue, SUBDIR_READY).text);
    const bool watched = inotify_add_watch(listing->notify_fd, path, IN_CREATE | IN_MOVED_TO) >= 0;

    free(path);
    return watched;
}

static bool read_queue(struct listing *listing, const struct spool *spool, struct error *error)
{
    struct error the_publisher_will_report;

    listing->watched =
        watch(listing) ||
        (errno == ENOENT && queue_create(spool, listing->queue, &the_publisher_will_report) &&
         watch(listing));
    listing->first = 0;
    return queue_list(spool, listing->queue, SUBDIR_READY, &listing->batches, error);
}

bool listing_refresh(struct listing *listing, struct error *error)
{
    const int64_t start = clock_mono();
    struct spool spool;

    if (start < listing_due(listing))
        return true;
    const bool ok = spool_open(&spool, listing->spool_dir, SPOOL_EXISTING, error) &&
                    read_queue(listing, &spool, error);
    spool_close(&spool);
    listing->stale = false;
    listing->listed_at = clock_mono();
    listing->cost = MIN(listing->listed_at - start, LOOK_INTERVAL / COST_FACTOR);
    return ok;
}

const struct batch *listing_peek(const struct listing *listing, enum end end)
{
    const struct batch_list *batches = &listing->batches;

    if (listing->first >= batches->count)
        return NULL;
    return &batches->items[end == END_OLDEST ? listing->first : batches->count - 1];
}

void listing_take(struct listing *listing, enum end end)
{
    if (end == END_OLDEST)
        listing->first++;
    else
        listing->batches.count--;
}

void listing_return(struct listing *listing, enum end end, const struct batch *batch)
{
    if (end == END_OLDEST)
        listing->batches.items[--listing->first] = *batch;
    else
        listing->batches.items[listing->batches.count++] = *batch;
}
