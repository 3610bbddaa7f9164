#include "downsample/checkpoint.h"

#include <inttypes.h>

#include "base/io/file.h"
#include "base/io/statefile.h"
#include "base/log.h"

/* The body is the sentinel, then a line for each entry: from, until, plan and counts. */
#define FORMAT_KIND "downsample"
#define STATE_SIZE_LIMIT (256 * MIB)
#define STATE_MODE 0640

enum {
    FORMAT_VERSION = 1
};

static struct span key_of(const struct period *period)
{
    return (struct span){(const char *)period, sizeof *period};
}

const struct checkpoint_entry *checkpoint_get(const struct checkpoint *checkpoint,
                                              struct period period)
{
    static const struct checkpoint_entry NONE;
    const struct checkpoint_entry *entry = map_get(&checkpoint->entries, key_of(&period));

    return entry != NULL ? entry : &NONE;
}

struct checkpoint_entry *checkpoint_edit(struct checkpoint *checkpoint, struct period period)
{
    struct checkpoint_entry *entry = map_get(&checkpoint->entries, key_of(&period));

    if (entry == NULL) {
        entry = xcalloc(1, sizeof *entry);
        entry->period = period;
        map_put(&checkpoint->entries, key_of(&period), entry);
    }
    checkpoint->changed = true;
    return entry;
}

static bool read_entry(struct checkpoint *checkpoint, struct span line)
{
    struct period period;

    if (!span_next_i64(&line, &period.from) || !span_next_i64(&line, &period.until))
        return false;
    struct checkpoint_entry *entry = checkpoint_edit(checkpoint, period);
    return span_next_numbers(&line, &entry->plan, 1) == 1 &&
           span_next_numbers(&line, entry->counts, SLICE_MINUTES) == SLICE_MINUTES;
}

static bool read_body(struct checkpoint *checkpoint, struct span text, struct error *error)
{
    struct span line;
    bool ok = span_next(&text, '\n', &line) && span_next_i64(&line, &checkpoint->sentinel);

    while (ok && span_next(&text, '\n', &line))
        ok = read_entry(checkpoint, line);
    return ok || fail(error, "its contents are not a checkpoint");
}

static bool load(struct checkpoint *checkpoint, struct error *error)
{
    struct buf contents = {0};
    bool ok = file_read(AT_FDCWD, checkpoint->path, STATE_SIZE_LIMIT, &contents, error);
    struct span text = buf_span(&contents);

    if (ok && (!statefile_decode(&text, FORMAT_KIND, FORMAT_VERSION, error) ||
               !read_body(checkpoint, text, error)))
        ok = fail_within(error, "%s", checkpoint->path);
    buf_free(&contents);
    return ok;
}

void checkpoint_open(struct checkpoint *checkpoint, const char *directory, struct span identity)
{
    struct error error;

    *checkpoint = (struct checkpoint){0};
    if (directory == NULL)
        return;
    checkpoint->path = xformat("%s/%016" PRIx64, directory, span_hash(identity));
    if (load(checkpoint, &error)) {
        checkpoint->changed = false;
    } else if (error.code != ENOENT) {
        log_warning("%s; its work is done again", error.text);
        checkpoint_clear(checkpoint);
    }
}

static bool keep_if_later(struct span key, void *value, void *oldest_minute)
{
    struct checkpoint_entry *entry = value;
    const bool keep = entry->period.until > *(const int64_t *)oldest_minute;

    (void)key;
    if (!keep)
        free(entry);
    return keep;
}

void checkpoint_prune(struct checkpoint *checkpoint, int64_t oldest_minute)
{
    map_filter(&checkpoint->entries, keep_if_later, &oldest_minute);
}

void checkpoint_clear(struct checkpoint *checkpoint)
{
    map_free(&checkpoint->entries, free);
    checkpoint->sentinel = 0;
    checkpoint->changed = true;
}

static bool add_entry(struct span key, void *value, void *out)
{
    const struct checkpoint_entry *entry = value;

    (void)key;
    buf_format(out, "%" PRId64 " %" PRId64 " %" PRIu64, entry->period.from, entry->period.until,
               entry->plan);
    for (size_t i = 0; i < SLICE_MINUTES; i++)
        buf_format(out, " %" PRIu64, entry->counts[i]);
    buf_add_char(out, '\n');
    return true;
}

bool checkpoint_save(struct checkpoint *checkpoint, struct error *error)
{
    struct buf body = {0};
    struct buf contents = {0};

    if (checkpoint->path == NULL || !checkpoint->changed)
        return true;
    buf_format(&body, "%" PRId64 "\n", checkpoint->sentinel);
    map_filter(&checkpoint->entries, add_entry, &body);
    statefile_encode(&contents, FORMAT_KIND, FORMAT_VERSION, buf_span(&body));
    checkpoint->changed = !file_replace(checkpoint->path, buf_span(&contents), STATE_MODE, error);
    buf_free(&contents);
    buf_free(&body);
    return !checkpoint->changed;
}

void checkpoint_close(struct checkpoint *checkpoint)
{
    map_free(&checkpoint->entries, free);
    free(checkpoint->path);
}
