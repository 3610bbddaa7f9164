#include "collectors/linux/topology/edges.h"

#include <inttypes.h>

#include "host/osd_drives.h"
#include "host/topology.h"

#define BTRFS "sys/fs/btrfs"

/* A pool often shares its name with a volume group or a volume. */
#define POOL_PREFIX "zpool:"

struct edge_search {
    struct edges *edges;
    struct kernel_reader *reader;
    const struct volumes *volumes;
    struct map whole_devices; /* a set */
    struct map found;         /* a set of the edges */
    struct map lower_ends;    /* a set of what they lead to */
    struct map btrfs_uuids;   /* from each member to the name of its file system's directory */
};

static void add_edge(struct edge_search *search, const char *upper, const char *lower)
{
    struct buf key = {0};

    buf_format(&key, "%s%c%s", upper, '\0', lower);
    if (map_get(&search->found, buf_span(&key)) == NULL) {
        map_put(&search->found, buf_span(&key), search);
        strlist_add(&search->edges->upper, upper);
        strlist_add(&search->edges->lower, lower);
    }
    if (map_get(&search->lower_ends, span_of(lower)) == NULL)
        map_put(&search->lower_ends, span_of(lower), search);
    buf_free(&key);
}

static bool is_whole(const struct edge_search *search, const char *name)
{
    return map_get(&search->whole_devices, span_of(name)) != NULL;
}

/* The whole device of a partition, which the caller frees. NULL if `name` is no partition. */
static char *parent_of(const struct edge_search *search, const char *name)
{
    char *parent = block_partition_parent(name);

    if (!is_whole(search, name) && is_whole(search, parent))
        return parent;
    free(parent);
    return NULL;
}

/* A volume that is named like a device, such as an encrypted "sda2", keeps the kernel's name. */
static const char *name_of(const struct edge_search *search, const char *device)
{
    const char *volume = volumes_name(search->volumes, device);
    char *parent = volume != NULL ? parent_of(search, volume) : NULL;
    const bool is_usable = volume != NULL && parent == NULL && !is_whole(search, volume);

    free(parent);
    return is_usable ? volume : device;
}

/* Adds the edge to a device, and from a partition on to its whole device. */
static void add_device(struct edge_search *search, const char *upper, const char *device)
{
    char *parent = parent_of(search, device);

    if (parent != NULL || is_whole(search, device))
        add_edge(search, upper, name_of(search, device));
    if (parent != NULL)
        add_edge(search, name_of(search, device), name_of(search, parent));
    free(parent);
}

static void add_pool(struct edge_search *search, const char *upper, const char *dataset)
{
    char *pool = xformat(POOL_PREFIX "%.*s", (int)strcspn(dataset, "/@"), dataset);

    add_edge(search, upper, pool);
    free(pool);
}

static void add_stack(struct edge_search *search, const char *device)
{
    const char *volume = volumes_name(search->volumes, device);
    struct strlist lower = {0};

    if (block_is_stacked(device))
        block_list_lower(search->reader->root, device, &lower);
    for (size_t i = 0; i < lower.count; i++)
        add_device(search, name_of(search, device), lower.items[i]);
    if (volume != NULL && strncmp(device, "zd", strlen("zd")) == 0)
        add_pool(search, volume, volume);
    strlist_free(&lower);
}

/* Checking that a member is a directory also puts it into a snapshot. */
static void list_btrfs_members(struct kernel_reader *reader, const char *uuid,
                               struct strlist *members)
{
    kernel_list(reader, members, BTRFS "/%s/devices", uuid);
    for (size_t i = 0; reader->root->copy_to != NULL && i < members->count; i++) {
        char *path = xformat(BTRFS "/%s/devices/%s", uuid, members->items[i]);
        root_has_directory(reader->root, path);
        free(path);
    }
}

static void index_btrfs(struct edge_search *search)
{
    struct strlist uuids = {0};

    kernel_list(search->reader, &uuids, BTRFS);
    for (size_t i = 0; i < uuids.count; i++) {
        struct strlist members = {0};
        list_btrfs_members(search->reader, uuids.items[i], &members);
        for (size_t j = 0; j < members.count; j++)
            if (map_get(&search->btrfs_uuids, span_of(members.items[j])) == NULL)
                map_put(&search->btrfs_uuids, span_of(members.items[j]), xstrdup(uuids.items[i]));
        strlist_free(&members);
    }
    strlist_free(&uuids);
}

/* It has an anonymous device number, and its source is only one of its devices. */
static void add_btrfs(struct edge_search *search, const struct mount *mount)
{
    char *source = mount->source[0] == '/'
                       ? block_linked_device(search->reader->root, mount->source + 1)
                       : NULL;
    const char *uuid = source != NULL ? map_get(&search->btrfs_uuids, span_of(source)) : NULL;
    struct strlist members = {0};

    if (uuid != NULL)
        list_btrfs_members(search->reader, uuid, &members);
    for (size_t i = 0; i < members.count; i++)
        add_device(search, mount->mountpoint, members.items[i]);
    strlist_free(&members);
    free(source);
}

/* The source may be /dev/root, or a name that another device has by now, so the number counts. */
static void add_by_number(struct edge_search *search, const struct mount *mount)
{
    struct span lines;

    if (!kernel_read_lines(search->reader, &lines, "sys/dev/block/%s/uevent", mount->number))
        return;
    for (struct span line; span_next(&lines, '\n', &line);) {
        if (!span_strip_prefix(&line, "DEVNAME="))
            continue;
        char *device = xstrndup(line.data, line.length);
        add_device(search, mount->mountpoint, device);
        free(device);
    }
}

/* Adds the edge to the device that an absolute path names, if it names one. */
static void add_by_path(struct edge_search *search, const char *upper, const char *path)
{
    char *device = path[0] == '/' ? block_linked_device(search->reader->root, path + 1) : NULL;

    if (device != NULL)
        add_device(search, upper, device);
    free(device);
}

/* An external log, and a real-time section. */
static void add_xfs_devices(struct edge_search *search, const struct mount *mount)
{
    struct span options = span_of(mount->options);

    for (struct span option; span_next(&options, ',', &option);) {
        if (!span_strip_prefix(&option, "logdev=") && !span_strip_prefix(&option, "rtdev="))
            continue;
        char *path = mounts_unescape(option);
        add_by_path(search, mount->mountpoint, path);
        free(path);
    }
}

/* Colons join the members' paths in its source. A name in /dev/disk/by-path has colons too. */
static void add_bcachefs_members(struct edge_search *search, const struct mount *mount)
{
    for (const char *rest = mount->source; rest != NULL;) {
        const char *end = strstr(rest, ":/");
        char *path = xstrndup(rest, end != NULL ? (size_t)(end - rest) : strlen(rest));
        add_by_path(search, mount->mountpoint, path);
        free(path);
        rest = end != NULL ? end + 1 : NULL;
    }
}

static void add_mount(struct edge_search *search, const struct mount *mount)
{
    if (strcmp(mount->type, "btrfs") == 0)
        add_btrfs(search, mount);
    else if (strcmp(mount->type, "zfs") == 0)
        add_pool(search, mount->mountpoint, mount->source);
    else if (strncmp(mount->number, "0:", strlen("0:")) != 0)
        add_by_number(search, mount);
    if (strcmp(mount->type, "xfs") == 0)
        add_xfs_devices(search, mount);
    if (strcmp(mount->type, "bcachefs") == 0)
        add_bcachefs_members(search, mount);
}

/* The mount that a path leads to, were it not for those of the device with the number `except`. */
static const struct mount *mount_of(const struct mounts *mounts, const char *path,
                                    const char *except)
{
    const struct mount *found = NULL;
    size_t longest = 0;

    for (size_t i = 0; i < mounts->count; i++) {
        const struct mount *mount = &mounts->items[i];
        const size_t length = strcmp(mount->mountpoint, "/") == 0 ? 0 : strlen(mount->mountpoint);
        if (length >= longest && strncmp(path, mount->mountpoint, length) == 0 &&
            path[length] == '/' && strcmp(mount->number, except) != 0) {
            found = mount;
            longest = length;
        }
    }
    return found;
}

/* An image may be mounted over the directory that holds it, and may be named by a bind mount. */
static void add_loop(struct edge_search *search, const struct mounts *mounts, const char *device)
{
    struct span text;

    if (!kernel_read_text(search->reader, &text, "sys/block/%s/loop/backing_file", device))
        return;
    char *path = xstrndup(text.data, text.length);
    char *number = kernel_read_text(search->reader, &text, "sys/block/%s/dev", device)
                       ? xstrndup(text.data, text.length)
                       : xstrdup("");
    const struct mount *holder = mount_of(mounts, path, number);

    if (strncmp(path, "/dev/", strlen("/dev/")) == 0)
        add_by_path(search, device, path);
    for (size_t i = 0; holder != NULL && i < mounts->count; i++)
        if (mounts->items[i].selected && strcmp(mounts->items[i].number, holder->number) == 0)
            add_edge(search, device, mounts->items[i].mountpoint);
    free(number);
    free(path);
}

static void add_osd(uint64_t number, const struct strlist *devices, void *search)
{
    char *name = xformat("osd.%" PRIu64, number);

    for (size_t i = 0; i < devices->count; i++)
        add_device(search, name, devices->items[i]);
    free(name);
}

void edges_read(struct edges *edges, struct kernel_reader *reader, const struct mounts *mounts,
                const struct volumes *volumes)
{
    struct edge_search search = {edges, reader, volumes};
    struct strlist devices = {0};

    block_list_devices(reader->root, &devices);
    for (size_t i = 0; i < devices.count; i++)
        if (!is_whole(&search, devices.items[i]))
            map_put(&search.whole_devices, span_of(devices.items[i]), &search);
    index_btrfs(&search);
    for (size_t i = 0; i < mounts->count; i++)
        if (mounts->items[i].selected)
            add_mount(&search, &mounts->items[i]);
    osd_list_devices(reader->root, add_osd, &search);
    for (size_t i = 0; i < devices.count; i++)
        add_stack(&search, devices.items[i]);
    for (size_t i = 0; i < devices.count; i++)
        if (strncmp(devices.items[i], "loop", strlen("loop")) == 0 &&
            map_get(&search.lower_ends, span_of(devices.items[i])) != NULL)
            add_loop(&search, mounts, devices.items[i]);
    strlist_free(&devices);
    map_free(&search.whole_devices, NULL);
    map_free(&search.found, NULL);
    map_free(&search.lower_ends, NULL);
    map_free(&search.btrfs_uuids, free);
}

bool edges_equal(const struct edges *left, const struct edges *right)
{
    if (left->upper.count != right->upper.count)
        return false;
    for (size_t i = 0; i < left->upper.count; i++)
        if (strcmp(left->upper.items[i], right->upper.items[i]) != 0 ||
            strcmp(left->lower.items[i], right->lower.items[i]) != 0)
            return false;
    return true;
}

void edges_free(struct edges *edges)
{
    strlist_free(&edges->upper);
    strlist_free(&edges->lower);
}
