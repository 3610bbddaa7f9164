/* memstat: memory for each cgroup, under cgroup v1, v2 or both. */
#include "collectors/linux/linux.h"
#include "collectors/linux/memstat_fields.h"
#include "pipeline/instance_table.h"
#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"cgroup", "Its path, and / for the root"},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"memstat", "The memory of each cgroup",
     TAG_LIST, MEMSTAT_FIELDS},
    {0},
};
/* clang-format on */

#define CGROUPS "sys/fs/cgroup"

enum group_file {
    STAT,
    MEMORY_MAX,
    SWAP_MAX,
    SWAP_CURRENT,
    GROUP_FILE_COUNT
};

static const char *const FILE_NAMES[GROUP_FILE_COUNT] = {
    "memory.stat",
    "memory.max",
    "memory.swap.max",
    "memory.swap.current",
};

struct memory_cgroup {
    struct instance_entry entry; /* named by its path, which is "" for the root */
    struct cached_file files[GROUP_FILE_COUNT];
    const struct memory_cgroup *parent;
    bool is_leaf;
    uint64_t memory_limit; /* v2: the lowest of its own and its ancestors' */
    uint64_t swap_limit;
};

struct memstat {
    struct instance_table groups;
    const char *mount;
    enum cgroup_version version;
    size_t readable; /* groups whose memory.stat this sample could read */
    struct buf path;
    struct buf text;
};

static const char *path_in(struct memstat *memstat, const char *directory, const char *group,
                           const char *name)
{
    memstat->path.length = 0;
    buf_add_text(&memstat->path, directory);
    buf_add_text(&memstat->path, group);
    buf_add_char(&memstat->path, '/');
    buf_add_text(&memstat->path, name);
    return buf_text(&memstat->path);
}

/* A group may be removed at any moment, and v2 leaves files out, so a failure is not an error. */
static bool read_file(struct collector *collector, struct memory_cgroup *group,
                      enum group_file file)
{
    struct memstat *memstat = collector->state;

    return root_reread(collector->root, &group->files[file],
                       path_in(memstat, memstat->mount, group->entry.name, FILE_NAMES[file]),
                       &memstat->text, NULL);
}

static bool read_amount(struct collector *collector, struct memory_cgroup *group,
                        enum group_file file, uint64_t *amount)
{
    const struct memstat *memstat = collector->state;

    *amount = MEMORY_UNLIMITED;
    return read_file(collector, group, file) &&
           memstat_fields_read_amount(buf_span(&memstat->text), amount);
}

/* v1 reports the effective limit. In v2 it has to be computed, for excluded groups too. */
static void add_v2_limits(struct collector *collector, struct memory_cgroup *group)
{
    const bool has_memory = read_amount(collector, group, MEMORY_MAX, &group->memory_limit);
    const bool has_swap = read_amount(collector, group, SWAP_MAX, &group->swap_limit);
    uint64_t swap = 0;

    group->memory_limit =
        MIN(group->memory_limit,
            group->parent != NULL ? group->parent->memory_limit : MEMORY_UNLIMITED);
    group->swap_limit = MIN(group->swap_limit,
                            group->parent != NULL ? group->parent->swap_limit : MEMORY_UNLIMITED);
    if (has_memory)
        point_unsigned(collector, "hierarchical_memory_limit", group->memory_limit);
    if (has_memory && has_swap)
        point_unsigned(collector, "hierarchical_memsw_limit",
                       MIN(group->memory_limit + group->swap_limit, MEMORY_UNLIMITED));
    if (read_amount(collector, group, SWAP_CURRENT, &swap))
        point_unsigned(collector, "total_swap", swap);
}

static void report(struct collector *collector, struct memory_cgroup *group)
{
    struct memstat *memstat = collector->state;
    struct instance_entry *entry = &group->entry;
    const struct tag cgroup = {"cgroup", entry->name[0] != '\0' ? entry->name : "/"};

    if (!entry->known && collector_selects(collector, cgroup.value))
        point_key(collector, &entry->key, "memstat", &cgroup, 1);
    point_begin(collector, &entry->key);
    if ((entry->key.text.length > 0 || memstat->readable == 0) &&
        read_file(collector, group, STAT)) {
        memstat_fields_add(collector, memstat->version, buf_span(&memstat->text));
        memstat->readable++;
    }
    if (memstat->version == CGROUP_V2)
        add_v2_limits(collector, group);
    point_end(collector);
}

struct memstat_listing {
    struct memstat *memstat;
    const struct memory_cgroup *parent;
};

static void queue_child(const char *name, bool is_leaf, void *context)
{
    const struct memstat_listing *listing = context;
    const char *path = path_in(listing->memstat, "", listing->parent->entry.name, name);
    struct memory_cgroup *child = instance_table_get(&listing->memstat->groups, span_of(path));

    if (child != NULL) {
        child->parent = listing->parent;
        child->is_leaf = is_leaf;
    }
}

static void queue_children(struct collector *collector, const struct memory_cgroup *parent)
{
    struct memstat *memstat = collector->state;

    if (!parent->is_leaf)
        root_walk_subdirectories(collector->root,
                                 path_in(memstat, memstat->mount, parent->entry.name, ""),
                                 queue_child, &(struct memstat_listing){memstat, parent});
}

/* A hybrid host has the memory controller on v1 or, rarely, in its v2 tree under unified/. */
static void find_mount(struct collector *collector, struct memstat *memstat)
{
    struct root *root = collector->root;

    memstat->version = CGROUP_V2;
    memstat->mount = CGROUPS;
    if (root_read(root, CGROUPS "/cgroup.controllers", &memstat->text, NULL))
        return;
    if (root_has_directory(root, CGROUPS "/memory")) {
        memstat->version = CGROUP_V1;
        memstat->mount = CGROUPS "/memory";
    } else if (root_has_directory(root, CGROUPS "/unified")) {
        memstat->mount = CGROUPS "/unified";
    }
}

static enum sample_result sample_memstat(struct collector *collector, struct error *error)
{
    struct memstat *memstat = collector->state;
    struct instance_table *groups = &memstat->groups;

    find_mount(collector, memstat);
    memstat->readable = 0;
    /* The table doubles as the queue of a breadth-first walk, so parents precede children. */
    instance_table_begin(groups, collector->tick.mono);
    instance_table_get(groups, span_of(""));
    for (size_t i = 0; i < groups->seen; i++) {
        struct memory_cgroup *group = CONTAINER_OF(groups->entries[i], struct memory_cgroup, entry);
        report(collector, group);
        queue_children(collector, group);
    }
    instance_table_end(groups);
    if (memstat->readable > 0)
        return SAMPLE_DONE;
    error_set(error, ENOENT, "cannot find a memory cgroup under %s", CGROUPS);
    return SAMPLE_FAILED;
}

static void release_group(void *entry, void *root)
{
    struct memory_cgroup *group = entry;

    for (size_t i = 0; i < GROUP_FILE_COUNT; i++)
        root_close_cached(root, &group->files[i]);
}

static bool open_memstat(struct collector *collector, struct error *error)
{
    struct memstat *memstat = collector->state;

    (void)error;
    memstat->groups =
        (struct instance_table){sizeof(struct memory_cgroup), release_group, collector->root};
    return true;
}

static void close_memstat(struct collector *collector)
{
    struct memstat *memstat = collector->state;

    instance_table_free(&memstat->groups);
    buf_free(&memstat->path);
    buf_free(&memstat->text);
}

const struct collector_type MEMSTAT = {
    .name = "memstat",
    .measurements = MEASUREMENTS,
    .reads_root = true,
    .interval = "10s",
    .exclude = "*/session-*.scope* */run-*",
    .state_size = sizeof(struct memstat),
    .open = open_memstat,
    .sample = sample_memstat,
    .close = close_memstat,
};
