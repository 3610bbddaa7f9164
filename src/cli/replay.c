/* statspool replay */
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "pipeline/collector_set.h"
#include "pipeline/sink/rollup.h"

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

static bool replay_into(struct sink *sink, const struct invocation *invocation, struct error *error)
{
    const struct strlist *directories = &invocation->operands;
    struct collector_set set = {{.path = directories->items[0], .replaying = true}};
    bool ok = collector_set_open(&set, invocation->config, sink, error);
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

static void print_rollups(struct sink *sink, enum lines_kind kind, struct span text, size_t points)
{
    (void)sink;
    (void)points;
    if (kind == LINES_ROLLUP)
        output_lines(text);
}

static bool replay_rollups(const struct invocation *invocation, struct error *error)
{
    struct sink printer = *output_sink();

    printer.write_lines = print_rollups;
    struct rollup *rollup = rollup_new(&printer);
    const bool ok = replay_into(rollup_sink(rollup), invocation, error);
    rollup_drain(rollup);
    rollup_free(rollup);
    return ok;
}

static enum exit_status run_replay(struct invocation *invocation, struct error *error)
{
    if (flag_value(invocation, "rollup") != NULL)
        return exit_status_of(replay_rollups(invocation, error));
    return exit_status_of(replay_into(output_sink(), invocation, error));
}

const struct command REPLAY_COMMAND = {
    .name = "replay",
    .operands = "DIR...",
    .summary = "Print the points for a series of snapshots",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .flags = {{"rollup", NULL, "print their minute rollups instead"}},
    .run = run_replay,
};
