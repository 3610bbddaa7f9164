/* The process plugin: who submitted a block operation. */
#include <dirent.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/containers/map.h"
#include "host/root.h"
#include "probe/source/block/block.h"
#include "probe/source/block/record.h"

/* Where the version 2 hierarchy is: alone, or beside those of version 1. */
static const char *const MOUNTS[] = {"sys/fs/cgroup", "sys/fs/cgroup/unified"};

#define CGROUP_LIMIT ((size_t)50000)

struct processes {
    struct root root;
    const char *mount;  /* NULL if there is none */
    struct map cgroups; /* from the bytes of an id to a path */
    int64_t listed;     /* monotonic time */
};

static const struct block_owner *owner_of(const struct event *event)
{
    const struct block_record *record = event->detail;

    return record->owner.pid != 0 ? &record->owner : NULL;
}

static enum lookup derive_pid(void *state, const struct event *event, struct datum *datum)
{
    const struct block_owner *owner = owner_of(event);

    (void)state;
    if (owner == NULL)
        return LOOKUP_NONE;
    datum->number = owner->pid;
    return LOOKUP_FOUND;
}

static enum lookup derive_comm(void *state, const struct event *event, struct datum *datum)
{
    const struct block_owner *owner = owner_of(event);

    (void)state;
    if (owner == NULL)
        return LOOKUP_NONE;
    datum->text = span_of(owner->comm);
    return LOOKUP_FOUND;
}

static struct span key_of(const uint64_t *id)
{
    return (struct span){(const char *)id, sizeof *id};
}

/* Records the cgroup in `directory`, and appends its children to `directories`. */
static void visit(struct processes *processes, const char *directory, struct strlist *directories)
{
    const char *path = directory + strlen(processes->mount);
    struct strlist names = {0};
    struct stat status;

    if (!root_stat(&processes->root, directory, &status))
        return;
    const uint64_t id = status.st_ino;
    if (map_get(&processes->cgroups, key_of(&id)) == NULL)
        map_put(&processes->cgroups, key_of(&id), xstrdup(path[0] != '\0' ? path : "/"));
    root_list(&processes->root, directory, DT_DIR, &names);
    for (size_t i = 0; i < names.count; i++)
        strlist_format(directories, "%s/%s", directory, names.items[i]);
    strlist_free(&names);
}

static void list_cgroups(struct processes *processes)
{
    struct strlist directories = {0};

    processes->listed = clock_mono();
    /*
     * An id is never used again, so what is known stays. A removed cgroup can write back for long,
     * and each that was forgotten would call for another listing.
     */
    if (processes->cgroups.count > CGROUP_LIMIT)
        map_free(&processes->cgroups, free);
    strlist_add(&directories, processes->mount);
    for (size_t i = 0; i < directories.count; i++)
        visit(processes, directories.items[i], &directories);
    strlist_free(&directories);
}

static const char *name_cgroup(struct processes *processes, uint64_t id, int64_t active_at)
{
    char *name = map_get(&processes->cgroups, key_of(&id));

    /* One that was active before the last listing, and is not in it, will be in no later one. */
    if (name == NULL && active_at >= processes->listed) {
        list_cgroups(processes);
        name = map_get(&processes->cgroups, key_of(&id));
    }
    if (name == NULL) {
        name = xformat("id:%" PRIu64, id);
        map_put(&processes->cgroups, key_of(&id), name);
    }
    return name;
}

static enum lookup derive_cgroup(void *state, const struct event *event, struct datum *datum)
{
    const struct block_record *record = event->detail;
    struct processes *processes = state;

    if (owner_of(event) == NULL || processes->mount == NULL)
        return LOOKUP_NONE;
    datum->text = span_of(name_cgroup(processes, record->owner.cgroup, (int64_t)record->started));
    return LOOKUP_FOUND;
}

static bool processes_open(void *state, const struct probe_context *context, struct error *error)
{
    struct processes *processes = state;
    struct stat status;

    (void)error;
    processes->root.path = context->root;
    for (size_t i = 0; processes->mount == NULL && i < COUNT_OF(MOUNTS); i++) {
        char *marker = xformat("%s/cgroup.controllers", MOUNTS[i]);
        if (root_stat(&processes->root, marker, &status))
            processes->mount = MOUNTS[i];
        free(marker);
    }
    return true;
}

static void processes_close(void *state)
{
    struct processes *processes = state;

    map_free(&processes->cgroups, free);
}

static const struct attribute ATTRIBUTES[] = {
    {"pid", ATTRIBUTE_NUMBER, derive_pid},
    {"comm", ATTRIBUTE_TEXT, derive_comm},
    {"cgroup", ATTRIBUTE_TEXT, derive_cgroup},
    {0},
};

const struct plugin PROCESS_PLUGIN = {ATTRIBUTES, sizeof(struct processes), processes_open,
                                      processes_close};
