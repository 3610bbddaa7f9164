#include "agent/watch/feed.h"

#include "base/clock.h"
#include "spool/fs_ops.h"

/* A line may be this far ahead of the clock, as that of a collector which rounds its time up. */
#define MAX_AHEAD MINUTE

/* Beyond this, lines are passed on early. 8,000 drives fill a tenth of it. */
#define SIZE_LIMIT (256 * MIB)

struct feed_run {
    int64_t time;
    uint64_t serial; /* so that a sort keeps their order */
    struct buf text;
};

static void add_line(struct feed *feed, const struct line *line, int64_t now)
{
    if (line->timestamp > now + MAX_AHEAD)
        return;
    if (feed->count == 0 || feed->runs[feed->count - 1].time != line->timestamp) {
        feed->runs = xgrow(feed->runs, feed->count, &feed->capacity, sizeof *feed->runs);
        feed->runs[feed->count++] = (struct feed_run){line->timestamp, feed->serial++};
    }
    struct buf *text = &feed->runs[feed->count - 1].text;
    buf_add_span(text, line->text);
    buf_add_char(text, '\n');
    feed->size += line->text.length;
}

void feed_add(struct feed *feed, const struct line *line)
{
    add_line(feed, line, clock_wall());
}

/* The archive reports a batch that cannot be read. */
static bool read_batch(struct feed *feed, const struct spool *spool,
                       const struct history_file *file)
{
    const int64_t now = clock_wall();
    struct buf text = {0};
    const enum fetch_result result = history_fetch(spool, SHELF_INBOX, file, &text, IGNORE_ERROR);
    struct span rest = buf_span(&text);

    for (struct line line; result != FETCH_DAMAGED && line_next_spooled(&rest, &line);)
        if (feed->accept(line.key, feed->owner))
            add_line(feed, &line, now);
    buf_free(&text);
    if (feed->size > SIZE_LIMIT)
        feed_release(feed, INT64_MAX);
    return result != FETCH_GONE;
}

bool feed_read(struct feed *feed, const struct spool *spool, bool removes, struct error *error)
{
    struct history_list inbox = {0};
    struct map seen = {0};
    bool ok = history_list(spool, SHELF_INBOX, &inbox, error);

    for (size_t i = 0; ok && i < inbox.count; i++) {
        const struct history_file *file = &inbox.items[i];
        const struct span key = batch_key(&file->batch);
        if (map_get(&feed->seen, key) != NULL || read_batch(feed, spool, file))
            map_put(&seen, key, feed);
        ok = !removes || fs_remove(spool, history_path(SHELF_INBOX, file).text, error);
    }
    map_free(&feed->seen, NULL);
    feed->seen = seen;
    history_list_free(&inbox);
    return ok;
}

static int compare_runs(const void *left, const void *right)
{
    const struct feed_run *one = left;
    const struct feed_run *other = right;

    if (one->time != other->time)
        return one->time > other->time ? 1 : -1;
    return (one->serial > other->serial) - (one->serial < other->serial);
}

void feed_release(struct feed *feed, int64_t time)
{
    size_t done = 0;

    if (feed->count == 0)
        return;
    qsort(feed->runs, feed->count, sizeof *feed->runs, compare_runs);
    for (; done < feed->count && feed->runs[done].time < time; done++) {
        struct span rest = buf_span(&feed->runs[done].text);
        for (struct line line; line_next_spooled(&rest, &line);) {
            feed->size -= MIN(line.text.length, feed->size);
            feed->visit(&line, feed->owner);
        }
        buf_free(&feed->runs[done].text);
    }
    feed->count -= done;
    memmove(feed->runs, feed->runs + done, feed->count * sizeof *feed->runs);
}

void feed_free(struct feed *feed)
{
    for (size_t i = 0; i < feed->count; i++)
        buf_free(&feed->runs[i].text);
    free(feed->runs);
    map_free(&feed->seen, NULL);
    *feed = (struct feed){feed->accept, feed->visit, feed->owner};
}
