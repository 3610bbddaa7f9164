#include "host/cgroup_names.h"

#include <dirent.h>
#include <inttypes.h>

#include "base/clock.h"

/* Where the version 2 hierarchy is: alone, or beside those of version 1. */
static const char *const MOUNTS[] = {"sys/fs/cgroup", "sys/fs/cgroup/unified"};

#define CGROUP_LIMIT ((size_t)50000)

static struct span key_of(const uint64_t *id)
{
    return (struct span){(const char *)id, sizeof *id};
}

/* Records the cgroup in `directory`, and appends its children to `directories`. */
static void visit(struct cgroup_names *names, const char *directory, struct strlist *directories)
{
    const char *path = directory + strlen(names->mount);
    struct strlist children = {0};
    struct stat status;

    if (!root_stat(&names->root, directory, &status))
        return;
    const uint64_t id = status.st_ino;
    if (map_get(&names->cgroups, key_of(&id)) == NULL)
        map_put(&names->cgroups, key_of(&id), xstrdup(path[0] != '\0' ? path : "/"));
    root_list(&names->root, directory, DT_DIR, &children);
    for (size_t i = 0; i < children.count; i++)
        strlist_format(directories, "%s/%s", directory, children.items[i]);
    strlist_free(&children);
}

static void list_cgroups(struct cgroup_names *names)
{
    struct strlist directories = {0};

    names->listed = clock_mono();
    /*
     * An id is never used again, so what is known stays. A removed cgroup can write back for long,
     * and each that was forgotten would call for another listing.
     */
    if (names->cgroups.count > CGROUP_LIMIT)
        map_free(&names->cgroups, free);
    strlist_add(&directories, names->mount);
    for (size_t i = 0; i < directories.count; i++)
        visit(names, directories.items[i], &directories);
    strlist_free(&directories);
}

const char *cgroup_names_get(struct cgroup_names *names, uint64_t id, int64_t active_at)
{
    if (names->mount == NULL)
        return NULL;
    char *name = map_get(&names->cgroups, key_of(&id));
    /* One that was active before the last listing, and is not in it, will be in no later one. */
    if (name == NULL && active_at >= names->listed) {
        list_cgroups(names);
        name = map_get(&names->cgroups, key_of(&id));
    }
    if (name == NULL) {
        name = xformat("id:%" PRIu64, id);
        map_put(&names->cgroups, key_of(&id), name);
    }
    return name;
}

void cgroup_names_open(struct cgroup_names *names, const char *root)
{
    struct stat status;

    names->root.path = root;
    for (size_t i = 0; names->mount == NULL && i < COUNT_OF(MOUNTS); i++) {
        char *marker = xformat("%s/cgroup.controllers", MOUNTS[i]);
        if (root_stat(&names->root, marker, &status))
            names->mount = MOUNTS[i];
        free(marker);
    }
}

void cgroup_names_free(struct cgroup_names *names)
{
    map_free(&names->cgroups, free);
}
