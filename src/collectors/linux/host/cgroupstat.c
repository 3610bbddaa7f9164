/*
 * cgroupstat: CPU, I/O, OOM kills and pressure for each cgroup.
 *
 * Under cgroup v2 all files of a group are in one directory. Under v1 each controller has a tree of
 * its own, and a hybrid host also has a v2 tree, which gives pressure. A group is a path that
 * exists in any of these trees.
 */
#include "collectors/linux/host/cgroup_limits.h"
#include "collectors/linux/host/pressure.h"
#include "collectors/linux/linux.h"
#include "pipeline/instance_table.h"
#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"cgroup", "Its path, and / for the root"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"cpu", GAUGE(PERCENT), "CPU time, where 100 is one CPU"},
    {"cpu_throttled", GAUGE(PERCENT), "Time for which its CPU limit held it back, likewise"},
    {"reads", RATE(PER_SECOND), "Reads"},
    {"writes", RATE(PER_SECOND), "Writes"},
    {"read_bytes", RATE(BYTES_PER_SECOND), "Bytes read"},
    {"write_bytes", RATE(BYTES_PER_SECOND), "Bytes written"},
    {"io_limit_percent", SHARE, "The use of its tightest I/O limit. Left out if it has none"},
    {"oom_kills", RUNNING_TOTAL(NONE),
     "Processes killed for lack of memory. Under v1, its own only"},
    PRESSURE_FIELDS,
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"cgroupstat", "CPU, I/O and pressure of each cgroup, with those below it",
     TAG_LIST, FIELD_LIST},
    {0},
};
/* clang-format on */

#define CGROUPS "sys/fs/cgroup"

enum cgroup_tree {
    TREE_V2,
    TREE_CPUACCT,
    TREE_CPU,
    TREE_BLKIO,
    TREE_MEMORY,
    TREE_COUNT
};

static const char *const HYBRID_TREES[TREE_COUNT] = {
    CGROUPS "/unified", CGROUPS "/cpuacct", CGROUPS "/cpu", CGROUPS "/blkio", CGROUPS "/memory",
};

struct cgroup_entry {
    struct instance_entry entry; /* named by its path, which is "" for the root */
    bool is_in[TREE_COUNT];      /* so that no file is looked for in a tree that lacks the group */
    bool is_leaf_in[TREE_COUNT];
    struct kernel_counter usage;
    struct kernel_counter throttled;
    struct cgroup_io io;
    struct cgroup_io own_io; /* under v1, while it has limits */
    struct io_limits limits;
    struct pressure pressure;
};

struct cgroupstat {
    struct kernel_reader reader;
    struct instance_table groups;
    struct device_layers layers;
    const char *trees[TREE_COUNT]; /* NULL for those that this host lacks */
    struct buf directory;
};

/* The result is valid until the next call. */
static const char *directory_of(struct cgroupstat *state, enum cgroup_tree tree,
                                const struct cgroup_entry *group)
{
    state->directory.length = 0;
    buf_add_text(&state->directory, state->trees[tree]);
    buf_add_text(&state->directory, group->entry.name);
    return buf_text(&state->directory);
}

/* Reads one key from a file of a group. NAN if the tree, the file or the key is missing. */
static double read_key(struct cgroupstat *state, enum cgroup_tree tree,
                       const struct cgroup_entry *group, const char *file, const char *name)
{
    const struct kernel_key key = {name, .optional = true};
    double value = NAN;

    if (group->is_in[tree])
        kernel_read_keys(&state->reader, &key, 1, &value, "%s/%s", directory_of(state, tree, group),
                         file);
    return value;
}

static void add_cpu(struct collector *collector, struct cgroupstat *state,
                    struct cgroup_entry *group)
{
    enum {
        USAGE,
        THROTTLED,
        KEY_COUNT
    };
    static const struct kernel_key KEYS[KEY_COUNT] = {{"usage_usec"},
                                                      {"throttled_usec", .optional = true}};
    const int64_t now = collector->tick.mono;
    double microseconds[KEY_COUNT] = {NAN, NAN};

    if (group->is_in[TREE_CPUACCT]) {
        const char *directory = directory_of(state, TREE_CPUACCT, group);
        microseconds[USAGE] =
            kernel_read_number(&state->reader, "%s/cpuacct.usage", directory) / MICROSECOND;
    }
    if (isnan(microseconds[USAGE]) && group->is_in[TREE_V2])
        kernel_read_keys(&state->reader, KEYS, KEY_COUNT, microseconds, "%s/cpu.stat",
                         directory_of(state, TREE_V2, group));
    if (isnan(microseconds[THROTTLED]))
        microseconds[THROTTLED] =
            read_key(state, TREE_CPU, group, "cpu.stat", "throttled_time") / MICROSECOND;
    point_rounded(collector, "cpu", counter_percent(&group->usage, microseconds[USAGE], now));
    point_rounded(collector, "cpu_throttled",
                  counter_percent(&group->throttled, microseconds[THROTTLED], now));
}

static void forget_io(struct cgroup_entry *group)
{
    cgroup_io_free(&group->io);
    cgroup_io_free(&group->own_io);
    io_limits_free(&group->limits);
}

/* NAN if the group has no limit. It is meaningful only if `group->io` has a baseline. */
static double read_limit_use(struct cgroupstat *state, struct cgroup_entry *group,
                             const char *directory, enum cgroup_io_format format)
{
    struct io_amounts total;

    io_limits_read(&group->limits, &state->reader, directory, format);
    /* Under v1, a limit does not bind the groups below. */
    if (format == CGROUP_IO_V2 || group->limits.count == 0)
        cgroup_io_free(&group->own_io);
    else if (!cgroup_io_read(&group->own_io, &state->reader, &state->layers, directory,
                             CGROUP_IO_V1_OWN, &total) &&
             group->own_io.known)
        return NAN;
    return io_limits_use(&group->limits, group->own_io.known ? &group->own_io : &group->io,
                         state->groups.elapsed);
}

static void add_io(struct collector *collector, struct cgroupstat *state,
                   struct cgroup_entry *group)
{
    const bool is_v1 = state->trees[TREE_BLKIO] != NULL;
    const enum cgroup_tree tree = is_v1 ? TREE_BLKIO : TREE_V2;
    const enum cgroup_io_format format = is_v1 ? CGROUP_IO_V1 : CGROUP_IO_V2;
    const double elapsed = state->groups.elapsed;
    struct io_amounts total;
    double limit_use = NAN;

    if (!group->is_in[tree]) {
        forget_io(group);
        return;
    }
    const char *directory = directory_of(state, tree, group);
    const bool has_rates =
        cgroup_io_read(&group->io, &state->reader, &state->layers, directory, format, &total);
    /* Most groups are idle and have no limit, so theirs are not looked for at each sample. */
    if (group->io.known && (!has_rates || group->limits.count > 0 ||
                            total.operations[IO_READ] + total.operations[IO_WRITE] > 0))
        limit_use = read_limit_use(state, group, directory, format);
    if (!has_rates)
        return;
    point_rounded(collector, "io_limit_percent", limit_use);
    point_rounded(collector, "reads", total.operations[IO_READ] / elapsed);
    point_rounded(collector, "writes", total.operations[IO_WRITE] / elapsed);
    point_rounded(collector, "read_bytes", total.bytes[IO_READ] / elapsed);
    point_rounded(collector, "write_bytes", total.bytes[IO_WRITE] / elapsed);
}

static void report(struct collector *collector, struct cgroupstat *state,
                   struct cgroup_entry *group)
{
    struct instance_entry *entry = &group->entry;
    const struct tag tag = {"cgroup", entry->name[0] != '\0' ? entry->name : "/"};

    if (!entry->known && collector_selects(collector, tag.value))
        point_key(collector, &entry->key, "cgroupstat", &tag, 1);
    if (entry->key.text.length == 0)
        return;
    point_begin(collector, &entry->key);
    add_cpu(collector, state, group);
    add_io(collector, state, group);
    point_rounded(collector, "oom_kills",
                  state->trees[TREE_MEMORY] != NULL
                      ? read_key(state, TREE_MEMORY, group, "memory.oom_control", "oom_kill")
                      : read_key(state, TREE_V2, group, "memory.events", "oom_kill"));
    if (group->is_in[TREE_V2])
        pressure_add_fields(&group->pressure, collector, &state->reader,
                            directory_of(state, TREE_V2, group), ".pressure");
    else
        group->pressure = (struct pressure){0};
    point_end(collector);
}

/* Notes that a tree has the group at `path`, which joins the queue unless it is there already. */
static void queue_group(struct cgroupstat *state, enum cgroup_tree tree, const char *path,
                        bool is_leaf)
{
    struct cgroup_entry *group = instance_table_get(&state->groups, span_of(path));

    if (group != NULL)
        memset(group->is_in, 0, sizeof group->is_in);
    else
        group = map_get(&state->groups.by_name, span_of(path));
    group->is_in[tree] = true;
    group->is_leaf_in[tree] = is_leaf;
}

struct tree_listing {
    struct cgroupstat *state;
    enum cgroup_tree tree;
    const struct cgroup_entry *parent;
};

static void queue_child(const char *name, bool is_leaf, void *context)
{
    const struct tree_listing *listing = context;
    char *path = xformat("%s/%s", listing->parent->entry.name, name);

    queue_group(listing->state, listing->tree, path, is_leaf);
    free(path);
}

static void find_trees(struct cgroupstat *state, struct root *root)
{
    struct span controllers;
    const bool only_v2 =
        kernel_read_text(&state->reader, &controllers, CGROUPS "/cgroup.controllers");

    for (enum cgroup_tree tree = 0; tree < TREE_COUNT; tree++) {
        const bool exists = !only_v2 && root_has_directory(root, HYBRID_TREES[tree]);
        state->trees[tree] = exists ? HYBRID_TREES[tree] : NULL;
    }
    if (only_v2)
        state->trees[TREE_V2] = CGROUPS;
}

static enum sample_result sample_cgroupstat(struct collector *collector, struct error *error)
{
    struct cgroupstat *state = collector->state;
    struct instance_table *groups = &state->groups;

    (void)error;
    kernel_reader_begin(&state->reader, collector->root, collector->status);
    find_trees(state, collector->root);
    /* The table doubles as the queue of a breadth-first walk. */
    instance_table_begin(groups, collector->tick.mono);
    for (enum cgroup_tree tree = 0; tree < TREE_COUNT; tree++)
        if (state->trees[tree] != NULL)
            queue_group(state, tree, "", false);
    for (size_t i = 0; i < groups->seen; i++) {
        struct cgroup_entry *group = CONTAINER_OF(groups->entries[i], struct cgroup_entry, entry);
        report(collector, state, group);
        for (enum cgroup_tree tree = 0; tree < TREE_COUNT; tree++)
            if (group->is_in[tree] && !group->is_leaf_in[tree])
                root_walk_subdirectories(collector->root, directory_of(state, tree, group),
                                         queue_child, &(struct tree_listing){state, tree, group});
    }
    instance_table_end(groups);
    device_layers_free(&state->layers);
    kernel_reader_end(&state->reader);
    return SAMPLE_DONE;
}

static void release_group(void *entry, void *context)
{
    struct cgroup_entry *group = entry;

    (void)context;
    forget_io(group);
}

static bool open_cgroupstat(struct collector *collector, struct error *error)
{
    struct cgroupstat *state = collector->state;

    (void)error;
    state->reader.keeps_files_open = true;
    state->groups = (struct instance_table){sizeof(struct cgroup_entry), release_group};
    return true;
}

static void close_cgroupstat(struct collector *collector)
{
    struct cgroupstat *state = collector->state;

    kernel_reader_free(&state->reader);
    instance_table_free(&state->groups);
    buf_free(&state->directory);
}

const struct collector_type CGROUPSTAT = {
    .name = "cgroupstat",
    .measurements = MEASUREMENTS,
    .reads_root = true,
    .interval = "10s",
    .exclude = "*/session-*.scope* */run-*",
    .state_size = sizeof(struct cgroupstat),
    .open = open_cgroupstat,
    .sample = sample_cgroupstat,
    .close = close_cgroupstat,
};
