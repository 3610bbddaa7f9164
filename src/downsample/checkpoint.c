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

const struct mark *memo_get(const struct memo *memo, struct period period)
{
    static const struct mark NONE;
    const struct mark *mark = map_get(&memo->marks, key_of(&period));

    return mark != NULL ? mark : &NONE;
}

struct mark *memo_edit(struct memo *memo, struct period period)
{
    struct mark *mark = map_get(&memo->marks, key_of(&period));

    if (mark == NULL) {
        mark = xcalloc(1, sizeof *mark);
        mark->period = period;
        map_put(&memo->marks, key_of(&period), mark);
    }
    memo->changed = true;
    return mark;
}

static bool take_time(struct span *rest, int64_t *time)
{
    struct span word;

    return span_next_word(rest, &word) && span_to_i64(word, time);
}

static bool read_mark(struct memo *memo, struct span line)
{
    struct period period;

    if (!take_time(&line, &period.from) || !take_time(&line, &period.until))
        return false;
    struct mark *mark = memo_edit(memo, period);
    return span_next_numbers(&line, &mark->plan, 1) == 1 &&
           span_next_numbers(&line, mark->counts, SLICE_MINUTES) == SLICE_MINUTES;
}

static bool read_body(struct memo *memo, struct span text, struct error *error)
{
    struct span line;
    bool ok = span_next(&text, '\n', &line) && take_time(&line, &memo->witness);

    while (ok && span_next(&text, '\n', &line))
        ok = read_mark(memo, line);
    return ok || fail(error, "it holds something else");
}

static bool load(struct memo *memo, struct error *error)
{
    struct buf contents = {0};
    const bool found = file_read(AT_FDCWD, memo->path, STATE_SIZE_LIMIT, &contents, error);
    struct span text = buf_span(&contents);
    const bool ok =
        found &&
        ((seal_open(&text, FORMAT_KIND, FORMAT_VERSION, error) && read_body(memo, text, error)) ||
         fail_within(error, "%s", memo->path));

    buf_free(&contents);
    return ok;
}

void memo_open(struct memo *memo, const char *folder, struct span identity)
{
    struct error error;

    *memo = (struct memo){0};
    if (folder == NULL)
        return;
    memo->path = xformat("%s/%016" PRIx64, folder, span_hash(identity));
    if (load(memo, &error)) {
        memo->changed = false;
    } else if (error.code != ENOENT) {
        log_warning("%s; its work is done again", error.text);
        memo_clear(memo);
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

void memo_prune(struct memo *memo, int64_t horizon)
{
    map_filter(&memo->marks, keep_if_later, &horizon);
}

void memo_clear(struct memo *memo)
{
    map_free(&memo->marks, free);
    memo->witness = 0;
    memo->changed = true;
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

bool memo_save(struct memo *memo, struct error *error)
{
    struct buf body = {0};
    struct buf contents = {0};

    if (memo->path == NULL || !memo->changed)
        return true;
    buf_format(&body, "%" PRId64 "\n", memo->witness);
    map_filter(&memo->marks, add_mark, &body);
    seal_add(&contents, FORMAT_KIND, FORMAT_VERSION, buf_span(&body));
    memo->changed = !file_replace(memo->path, buf_span(&contents), STATE_MODE, error);
    buf_free(&contents);
    buf_free(&body);
    return !memo->changed;
}

void memo_close(struct memo *memo)
{
    map_free(&memo->marks, free);
    free(memo->path);
}
