/* memstat: memory for each cgroup, under cgroup v1, v2 or both. */
#include <dirent.h>

#include "collectors/linux/linux.h"
#include "collectors/linux/memstat_fields.h"
#include "pipeline/instance_table.h"
#include "pipeline/point.h"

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

struct group {
    struct member member; /* named by its path, which is "" for the root */
    struct kept_file files[GROUP_FILE_COUNT];
    const struct group *parent;
    uint64_t memory_limit; /* v2: the tightest of its own and its ancestors' */
    uint64_t swap_limit;
};

struct memstat {
    struct roster groups;
    const char *mount;
    enum cgroup_version version;
    size_t readable; /* groups whose memory.stat this sample could read */
    struct buf path;
    struct buf text;
};

static const char *path_in(struct memstat *memstat, const char *folder, const char *group,
                           const char *name)
{
    memstat->path.length = 0;
    buf_add_text(&memstat->path, folder);
    buf_add_text(&memstat->path, group);
    buf_add_char(&memstat->path, '/');
    buf_add_text(&memstat->path, name);
    return buf_text(&memstat->path);
}

/* A group may be removed at any moment, and v2 leaves files out, so a failure is no error. */
static bool read_file(struct collector *collector, struct group *group, enum group_file file)
{
    struct memstat *memstat = collector->state;
    struct error absent;

    return root_reread(collector->root, &group->files[file],
                       path_in(memstat, memstat->mount, group->member.name, FILE_NAMES[file]),
                       &memstat->text, &absent);
}

static bool read_amount(struct collector *collector, struct group *group, enum group_file file,
                        uint64_t *amount)
{
    const struct memstat *memstat = collector->state;

    *amount = MEMORY_UNLIMITED;
    return read_file(collector, group, file) &&
           memfields_read_amount(buf_span(&memstat->text), amount);
}

/* v1 states the limit in force. In v2 it has to be worked out, for excluded groups too. */
static void add_v2_limits(struct collector *collector, struct group *group)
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
        point_whole(collector, "hierarchical_memory_limit", group->memory_limit);
    if (has_memory && has_swap)
        point_whole(collector, "hierarchical_memsw_limit",
                    MIN(group->memory_limit + group->swap_limit, MEMORY_UNLIMITED));
    if (read_amount(collector, group, SWAP_CURRENT, &swap))
        point_whole(collector, "total_swap", swap);
}

static void report(struct collector *collector, struct group *group)
{
    struct memstat *memstat = collector->state;
    struct member *member = &group->member;
    const struct tag cgroup = {"cgroup", member->name[0] != '\0' ? member->name : "/"};

    if (!member->known && collector_selects(collector, cgroup.value))
        point_key(collector, &member->key, "memstat", TAGS_OF_NODE, &cgroup, 1);
    point_begin(collector, &member->key);
    if ((member->key.length > 0 || memstat->readable == 0) && read_file(collector, group, STAT)) {
        memfields_add(collector, memstat->version, buf_span(&memstat->text));
        memstat->readable++;
    }
    if (memstat->version == CGROUP_V2)
        add_v2_limits(collector, group);
    point_end(collector);
}

static void meet_children(struct collector *collector, const struct group *parent)
{
    struct memstat *memstat = collector->state;
    struct strlist names = {0};

    root_list(collector->root, path_in(memstat, memstat->mount, parent->member.name, ""), DT_DIR,
              &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *path = path_in(memstat, "", parent->member.name, names.items[i]);
        struct group *child = roster_meet(&memstat->groups, span_of(path));
        if (child != NULL)
            child->parent = parent;
    }
    strlist_free(&names);
}

/* A hybrid host has the memory controller on v1 or, rarely, in its v2 tree under unified/. */
static void find_mount(struct collector *collector, struct memstat *memstat)
{
    struct root *root = collector->root;
    struct error absent;

    memstat->version = CGROUP_V2;
    memstat->mount = CGROUPS;
    if (root_read(root, CGROUPS "/cgroup.controllers", &memstat->text, &absent))
        return;
    if (root_has_folder(root, CGROUPS "/memory")) {
        memstat->version = CGROUP_V1;
        memstat->mount = CGROUPS "/memory";
    } else if (root_has_folder(root, CGROUPS "/unified")) {
        memstat->mount = CGROUPS "/unified";
    }
}

static enum sample_result sample_memstat(struct collector *collector, struct error *error)
{
    struct memstat *memstat = collector->state;
    struct roster *groups = &memstat->groups;

    find_mount(collector, memstat);
    memstat->readable = 0;
    /* The roster is also the queue of the walk, so parents come before their children. */
    roster_begin(groups, collector->tick.mono);
    roster_meet(groups, span_of(""));
    for (size_t i = 0; i < groups->met; i++) {
        struct group *group = CONTAINER_OF(groups->members[i], struct group, member);
        report(collector, group);
        meet_children(collector, group);
    }
    roster_end(groups);
    if (memstat->readable > 0)
        return SAMPLE_DONE;
    error_set(error, ENOENT, "cannot find a memory cgroup under %s", CGROUPS);
    return SAMPLE_FAILED;
}

static void release_group(void *member, void *root)
{
    struct group *group = member;

    for (size_t i = 0; i < GROUP_FILE_COUNT; i++)
        root_forget(root, &group->files[i]);
}

static bool open_memstat(struct collector *collector, struct error *error)
{
    struct memstat *memstat = collector->state;

    (void)error;
    memstat->groups = (struct roster){sizeof(struct group), release_group, collector->root};
    return true;
}

static void close_memstat(struct collector *collector)
{
    struct memstat *memstat = collector->state;

    roster_free(&memstat->groups);
    buf_free(&memstat->path);
    buf_free(&memstat->text);
}

const struct collector_type MEMSTAT = {
    .name = "memstat",
    .reads_root = true,
    .interval = "10s",
    .exclude = "*/session-*.scope* */run-*",
    .state_size = sizeof(struct memstat),
    .open = open_memstat,
    .sample = sample_memstat,
    .close = close_memstat,
};
