#include "host/volumes.h"

#include <dirent.h>

#include "base/clock.h"

/* A directory's change time advances in steps of the kernel's tick, which is well below this. */
#define CTIME_RESOLUTION (50 * MILLISECOND)

static const char *const LINK_DIRECTORIES[] = {"dev/storpool", "dev/rbd", "dev/zvol", "dev/mapper"};

/* Mixes the inode and change time of a directory, or its absence, into a signature. */
static void hash_directory(struct root *root, const char *directory, uint64_t *signature,
                           bool *just_changed)
{
    struct stat status = {0};

    root_stat(root, directory, &status);
    const int64_t changed = status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec;
    const uint64_t parts[] = {*signature, status.st_ino, (uint64_t)changed};
    *signature = span_hash((struct span){(const char *)parts, sizeof parts});
    *just_changed = *just_changed || llabs(clock_wall() - changed) < CTIME_RESOLUTION;
}

/* The path in dev/ of a target such as ../storpool-byid/ID, or NULL for any other target. */
static char *intermediate_link(const char *target)
{
    struct span rest = span_of(target);
    bool in_dev = span_strip_prefix(&rest, "/dev/");

    while (span_strip_prefix(&rest, "../"))
        in_dev = true;
    if (!in_dev || !span_contains(rest, "/") || span_contains(rest, "../"))
        return NULL;
    return xformat("dev/%.*s", SPAN_ARGS(rest));
}

/* A link may lead to its device by way of a link in another directory. */
static char *read_target(struct root *root, const char *path)
{
    char *first = root_link(root, path);
    char *intermediate = first != NULL ? intermediate_link(first) : NULL;
    char *second = intermediate != NULL ? root_link(root, intermediate) : NULL;

    free(intermediate);
    if (second == NULL)
        return first;
    free(first);
    return second;
}

/* Of several links to one device, the first found names it. */
static void add_link(struct volumes *volumes, struct root *root, const char *path)
{
    char *target = read_target(root, path);

    if (target == NULL)
        return;
    const char *slash = strrchr(target, '/');
    const struct span device = span_of(slash != NULL ? slash + 1 : target);
    const char *volume = strchr(path + strlen("dev/"), '/') + 1;
    if (map_get(&volumes->by_device, device) == NULL)
        map_put(&volumes->by_device, device, xstrdup(volume));
    free(target);
}

static void read_links(struct volumes *volumes, struct root *root)
{
    struct strlist links = {0};

    volumes_free(volumes);
    volumes->generation = root->generation;
    for (size_t i = 0; i < COUNT_OF(LINK_DIRECTORIES); i++)
        strlist_add(&volumes->directories, LINK_DIRECTORIES[i]);
    for (size_t i = 0; i < volumes->directories.count; i++) {
        const char *directory = volumes->directories.items[i];
        hash_directory(root, directory, &volumes->signature, &volumes->just_changed);
        root_list_paths(root, directory, DT_LNK, &links);
        root_list_paths(root, directory, DT_DIR, &volumes->directories);
    }
    for (size_t i = 0; i < links.count; i++)
        add_link(volumes, root, links.items[i]);
    strlist_free(&links);
}

bool volumes_refresh(struct volumes *volumes, struct root *root)
{
    uint64_t signature = 0;
    bool stale = volumes->directories.count == 0 || volumes->just_changed ||
                 volumes->generation != root->generation;

    for (size_t i = 0; !stale && i < volumes->directories.count; i++)
        hash_directory(root, volumes->directories.items[i], &signature, &stale);
    if (!stale && signature == volumes->signature)
        return false;
    read_links(volumes, root);
    return true;
}

const char *volumes_name(const struct volumes *volumes, const char *device)
{
    return map_get(&volumes->by_device, span_of(device));
}

void volumes_free(struct volumes *volumes)
{
    map_free(&volumes->by_device, free);
    strlist_free(&volumes->directories);
    *volumes = (struct volumes){0};
}
