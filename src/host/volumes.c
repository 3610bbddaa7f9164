#include "host/volumes.h"

#include <dirent.h>

#include "base/clock.h"

/* A directory's change time advances in steps of the kernel's tick, which is well below this. */
#define CTIME_RESOLUTION (50 * MILLISECOND)

static const char *const LINK_DIRECTORIES[] = {"dev/storpool", "dev/rbd", "dev/zvol", "dev/mapper"};

/* Mixes the inode and change time of a directory, or its absence, into a signature. */
static void add_to_signature(struct directory_signature *signature, struct root *root,
                             const char *directory)
{
    struct stat status = {0};

    root_stat(root, directory, &status);
    const int64_t changed = status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec;
    const uint64_t parts[] = {status.st_ino, (uint64_t)changed};
    signature->hash =
        span_hash_quickly((struct span){(const char *)parts, sizeof parts}, signature->hash);
    signature->just_changed |= llabs(clock_wall() - changed) < CTIME_RESOLUTION;
}

static bool may_have_changed(struct directory_signature before, struct directory_signature now)
{
    return before.just_changed || now.just_changed || before.hash != now.hash;
}

/* A link counts even if it leads nowhere, since its target can appear with no change to dev/. */
static bool exists(struct root *root, const char *path)
{
    char *full_path = root_path(root, path);
    struct stat status;
    const bool found = lstat(full_path, &status) == 0;

    free(full_path);
    return found;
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
    volumes->is_read = true;
    volumes->generation = root->generation;
    add_to_signature(&volumes->of_dev, root, "dev");
    for (size_t i = 0; i < COUNT_OF(LINK_DIRECTORIES); i++)
        if (exists(root, LINK_DIRECTORIES[i]))
            strlist_add(&volumes->directories, LINK_DIRECTORIES[i]);
    for (size_t i = 0; i < volumes->directories.count; i++) {
        const char *directory = volumes->directories.items[i];
        add_to_signature(&volumes->of_directories, root, directory);
        root_list_paths(root, directory, DT_LNK, &links);
        root_list_paths(root, directory, DT_DIR, &volumes->directories);
    }
    for (size_t i = 0; i < links.count; i++)
        add_link(volumes, root, links.items[i]);
    strlist_free(&links);
}

/* Looking for a name that does not exist is slow in dev/, so that is done only after a change. */
static bool has_new_directory(struct volumes *volumes, struct root *root)
{
    const struct directory_signature before = volumes->of_dev;

    volumes->of_dev = (struct directory_signature){0};
    add_to_signature(&volumes->of_dev, root, "dev");
    if (!may_have_changed(before, volumes->of_dev))
        return false;
    for (size_t i = 0; i < COUNT_OF(LINK_DIRECTORIES); i++)
        if (!strlist_has(&volumes->directories, LINK_DIRECTORIES[i]) &&
            exists(root, LINK_DIRECTORIES[i]))
            return true;
    return false;
}

static bool has_changed_directory(const struct volumes *volumes, struct root *root)
{
    struct directory_signature now = {0};

    for (size_t i = 0; i < volumes->directories.count; i++)
        add_to_signature(&now, root, volumes->directories.items[i]);
    return may_have_changed(volumes->of_directories, now);
}

bool volumes_refresh(struct volumes *volumes, struct root *root)
{
    const bool stale = !volumes->is_read || volumes->generation != root->generation ||
                       has_new_directory(volumes, root) || has_changed_directory(volumes, root);

    if (stale)
        read_links(volumes, root);
    return stale;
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
