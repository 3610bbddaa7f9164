#include "pipeline/snapshot.h"

#include <dirent.h>

#include "base/log.h"
#include "base/text.h"
#include "pipeline/collector_set.h"

static bool check_empty(const char *directory, struct error *error)
{
    struct strlist names = {0};
    const bool listed = file_list(AT_FDCWD, directory, DT_UNKNOWN, &names, error);
    const size_t count = names.count;

    strlist_free(&names);
    if (!listed)
        return error->code == ENOENT;
    return count == 0 ||
           fail(error, "%s is not empty; give each snapshot a new directory", directory);
}

/* A snapshot may be replayed under other settings, so nothing is left out. */
static void select_all(const struct collector_specs *specs)
{
    for (size_t i = 0; i < specs->count; i++) {
        struct collector_spec *spec = specs->items[i];
        if (!spec->type->reads_root)
            continue;
        spec->enabled = COLLECTOR_AUTO;
        if (spec->type->exclude == NULL)
            continue;
        strlist_free(&spec->exclude);
        strlist_add(&spec->include, "*");
    }
}

bool snapshot_create(const char *directory, const char *root, const struct collector_specs *specs,
                     struct sink *sink, struct error *error)
{
    struct collector_set set = {{.path = root, .copy_to = directory}};
    const struct tick tick = {clock_wall(), clock_mono(), .priming = true};
    struct buf text = {0};

    select_all(specs);
    bool ok = check_empty(directory, error) && collector_set_open(&set, specs, sink, error) &&
              root_read(&set.root, "proc/stat", &text, error) &&
              root_read(&set.root, "proc/uptime", &text, error) &&
              collector_set_sample(&set, tick, error);
    if (ok && set.root.copy_error.text[0] != '\0')
        ok = fail(error, "%s", set.root.copy_error.text);
    collector_set_close(&set);
    buf_free(&text);
    return ok;
}

static bool parse_seconds(struct span word, int64_t *duration)
{
    char *text = xformat("%.*ss", SPAN_ARGS(word));
    const bool ok = text_to_duration(span_of(text), duration);

    free(text);
    return ok;
}

static bool find_boot_time(struct span stat, int64_t *time)
{
    struct span line;

    while (span_next(&stat, '\n', &line))
        if (span_strip_prefix(&line, "btime "))
            return parse_seconds(span_trim(line), time);
    return false;
}

static bool read_tick(struct root *root, struct tick *tick, struct error *error)
{
    struct buf stat = {0};
    struct buf uptime = {0};
    struct span word;
    int64_t boot = 0;
    bool ok = root_read(root, "proc/stat", &stat, error) &&
              root_read(root, "proc/uptime", &uptime, error);
    struct span numbers = buf_span(&uptime);

    if (ok && !find_boot_time(buf_span(&stat), &boot))
        ok = fail(error, "%s/proc/stat has no btime, so its time is unknown", root->path);
    if (ok && (!span_next_word(&numbers, &word) || !parse_seconds(word, &tick->mono) ||
               __builtin_add_overflow(boot, tick->mono, &tick->timestamp)))
        ok = fail(error, "%s/proc/uptime does not start with a number of seconds", root->path);
    buf_free(&uptime);
    buf_free(&stat);
    return ok;
}

bool snapshot_replay(const struct strlist *directories, const struct collector_specs *specs,
                     struct sink *sink, struct error *error)
{
    struct collector_set set = {{.path = directories->items[0], .replaying = true}};
    bool ok = collector_set_open(&set, specs, sink, error);
    struct tick tick = {0};

    for (size_t i = 0; ok && i < directories->count; i++) {
        const struct tick before = tick;
        set.root.path = directories->items[i];
        set.root.generation++;
        ok = read_tick(&set.root, &tick, error) && collector_set_sample(&set, tick, error);
        /* A shell sorts snapshot 10 before 2. After a reboot, only the uptime would have fallen. */
        if (ok && i > 0 && tick.mono <= before.mono && tick.timestamp <= before.timestamp)
            log_warning("%s is no later than %s, so it gives no rates", directories->items[i],
                        directories->items[i - 1]);
    }
    collector_set_close(&set);
    return ok;
}
