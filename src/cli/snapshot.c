/* statspool snapshot: a priming sample, through a root that copies whatever is read. */
#include <dirent.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "pipeline/collector_set.h"

static bool is_free(const char *directory, struct error *error)
{
    struct strlist names = {0};
    const bool listed = file_list(AT_FDCWD, directory, DT_UNKNOWN, &names, error);
    const size_t count = names.count;

    strlist_free(&names);
    if (!listed)
        return error->code == ENOENT;
    return count == 0 || fail(error, "%s is not empty, and two snapshots must not mix", directory);
}

/* A snapshot may be replayed under other settings, so nothing is left out. */
static void select_all(const struct config *config)
{
    for (size_t i = 0; i < config->spec_count; i++) {
        struct collector_spec *spec = config->specs[i];
        if (!spec->type->reads_root)
            continue;
        spec->enabled = true;
        strlist_free(&spec->exclude);
        strlist_add(&spec->include, "*");
    }
}

static enum exit_status run_snapshot(struct invocation *invocation, struct error *error)
{
    const char *directory = invocation->operands.items[0];
    struct collector_set set = {{.path = invocation->config->node.root, .copy_to = directory}};
    const struct tick tick = {clock_wall(), clock_mono(), .priming = true};
    struct buf text = {0};

    select_all(invocation->config);
    const bool ok =
        is_free(directory, error) &&
        collector_set_open(&set, invocation->config, output_sink(), error) &&
        root_read(&set.root, "proc/stat", &text, error) &&
        root_read(&set.root, "proc/uptime", &text, error) &&
        collector_set_sample(&set, tick, error) &&
        (set.root.copy_error.text[0] == '\0' || fail(error, "%s", set.root.copy_error.text));
    collector_set_close(&set);
    buf_free(&text);
    return exit_status_of(ok);
}

const struct command SNAPSHOT_COMMAND = {
    .name = "snapshot",
    .operands = "DIR",
    .summary = "Copy the kernel files that the collectors read",
    .min_operands = 1,
    .max_operands = 1,
    .run = run_snapshot,
};
