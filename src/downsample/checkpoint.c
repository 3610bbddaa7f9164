#include "downsample/checkpoint.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/log.h"
#include "base/statefile.h"

/* The body is the witness, then a line for each mark: from, until, plan and counts. */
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

const struct mark *checkpoint_get(const struct checkpoint *checkpoint, struct period period)
{
    static const struct mark NONE;
    const struct mark *mark = map_get(&checkpoint->marks, key_of(&period));

    return mark != NULL ? mark : &NONE;
}

struct mark *checkpoint_edit(struct checkpoint *checkpoint, struct period period)
{
    struct mark *mark = map_get(&checkpoint->marks, key_of(&period));

    if (mark == NULL) {
        mark = xcalloc(1, sizeof *mark);
        mark->period = period;
        map_put(&checkpoint->marks, key_of(&period), mark);
    }
    checkpoint->changed = true;
    return mark;
}

static bool take_time(struct span *rest, int64_t *time)
{
    struct span word;

    return span_next_word(rest, &word) && span_to_i64(word, time);
}

static bool read_mark(struct checkpoint *checkpoint, struct span line)
{
    struct period period;

    if (!take_time(&line, &period.from) || !take_time(&line, &period.until))
        return false;
    struct mark *mark = checkpoint_edit(checkpoint, period);
    return span_next_numbers(&line, &mark->plan, 1) == 1 &&
           span_next_numbers(&line, mark->counts, SLICE_MINUTES) == SLICE_MINUTES;
}

static bool read_body(struct checkpoint *checkpoint, struct span text, struct error *error)
{
    struct span line;
    bool ok = span_next(&text, '\n', &line) && take_time(&line, &checkpoint->sentinel);

    while (ok && span_next(&text, '\n', &line))
        ok = read_mark(checkpoint, line);
    return ok || fail(error, "it holds something else");
}

static bool load(struct checkpoint *checkpoint, struct error *error)
{
    struct buf contents = {0};
    const bool found = file_read(AT_FDCWD, checkpoint->path, STATE_SIZE_LIMIT, &contents, error);
    struct span text = buf_span(&contents);
    const bool ok = found && ((statefile_decode(&text, FORMAT_KIND, FORMAT_VERSION, error) &&
                               read_body(checkpoint, text, error)) ||
                              fail_within(error, "%s", checkpoint->path));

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

static bool keep_if_later(struct span key, void *value, void *horizon)
{
    struct mark *mark = value;
    const bool keep = mark->period.until > *(const int64_t *)horizon;

    (void)key;
    if (!keep)
        free(mark);
    return keep;
}

void checkpoint_prune(struct checkpoint *checkpoint, int64_t horizon)
{
    map_filter(&checkpoint->marks, keep_if_later, &horizon);
}

void checkpoint_clear(struct checkpoint *checkpoint)
{
    map_free(&checkpoint->marks, free);
    checkpoint->sentinel = 0;
    checkpoint->changed = true;
}

static bool add_mark(struct span key, void *value, void *out)
{
    const struct mark *mark = value;

    (void)key;
    buf_format(out, "%" PRId64 " %" PRId64 " %" PRIu64, mark->period.from, mark->period.until,
               mark->plan);
    for (size_t i = 0; i < SLICE_MINUTES; i++)
        buf_format(out, " %" PRIu64, mark->counts[i]);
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
    map_filter(&checkpoint->marks, add_mark, &body);
    statefile_encode(&contents, FORMAT_KIND, FORMAT_VERSION, buf_span(&body));
    checkpoint->changed = !file_replace(checkpoint->path, buf_span(&contents), STATE_MODE, error);
    buf_free(&contents);
    buf_free(&body);
    return !checkpoint->changed;
}

void checkpoint_close(struct checkpoint *checkpoint)
{
    map_free(&checkpoint->marks, free);
    free(checkpoint->path);
}
