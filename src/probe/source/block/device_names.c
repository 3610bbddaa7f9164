#include "probe/source/block/device_names.h"

#include <dirent.h>
#include <sys/sysmacros.h>

#include "host/volumes.h"

#define DEV_PREFIX "/dev/"

/* sysfs writes the "/" in a name such as cciss/c0d0 as "!". */
static bool has_sysfs_entry(struct root *root, const char *directory, const char *name)
{
    char *path = xformat("%s/%s", directory, name);

    for (char *at = path + strlen(directory) + 1; *at != '\0'; at++)
        if (*at == '/')
            *at = '!';
    const bool found = root_has_directory(root, path);
    free(path);
    return found;
}

bool device_is_disk(struct root *root, const char *name)
{
    return has_sysfs_entry(root, "sys/block", name);
}

/* The kernel's name for the device at a path in /dev, or NULL. The caller frees it. */
static char *kernel_name_of(struct root *root, const char *path)
{
    struct stat status;

    if (!root_stat(root, path + 1, &status) || !S_ISBLK(status.st_mode))
        return NULL;
    char *link = xformat("sys/dev/block/%u:%u", major(status.st_rdev), minor(status.st_rdev));
    char *target = root_link(root, link);
    const char *slash = target != NULL ? strrchr(target, '/') : NULL;
    char *name = slash != NULL && strchr(slash, '!') == NULL ? xstrdup(slash + 1) : NULL;

    free(target);
    free(link);
    return name;
}

static void resolve(struct condition *condition, struct root *root)
{
    const bool names_volume = strcmp(condition->attribute->name, "volume") == 0;
    char *device =
        condition->comparison != COMPARE_STARTSWITH ? kernel_name_of(root, condition->text) : NULL;
    const char *name = device != NULL ? device : condition->text + strlen(DEV_PREFIX);
    struct volumes volumes = {0};

    if (names_volume) {
        volumes_refresh(&volumes, root);
        name = device != NULL ? volumes_name(&volumes, device) : NULL;
    }
    if (name != NULL) {
        char *resolved = xstrdup(name);
        free(condition->text);
        condition->text = resolved;
    }
    volumes_free(&volumes);
    free(device);
}

void device_names_resolve(struct query *query, const struct probe_context *context)
{
    struct root root = {.path = context->root};

    for (size_t i = 0; i < query->condition_count; i++) {
        struct condition *condition = &query->conditions[i];
        const char *attribute = condition->attribute->name;
        if ((strcmp(attribute, "device") == 0 || strcmp(attribute, "volume") == 0) &&
            strncmp(condition->text, DEV_PREFIX, strlen(DEV_PREFIX)) == 0)
            resolve(condition, &root);
    }
}

static bool is_volume(struct root *root, const char *name)
{
    struct volumes volumes = {0};
    struct strlist devices = {0};
    bool found = false;

    volumes_refresh(&volumes, root);
    root_list(root, "sys/block", DT_LNK, &devices);
    for (size_t i = 0; !found && i < devices.count; i++) {
        const char *volume = volumes_name(&volumes, devices.items[i]);
        found = volume != NULL && strcmp(volume, name) == 0;
    }
    strlist_free(&devices);
    volumes_free(&volumes);
    return found;
}

/* Why a condition matches nothing, or NULL. The caller frees it. */
static char *explain(const struct condition *condition, struct root *root)
{
    const char *name = condition->text;

    if (strcmp(condition->attribute->name, "volume") == 0 && !is_volume(root, name))
        return xformat("no volume is named \"%s\"; GROUP BY device, volume shows the busy ones",
                       name);
    if (strcmp(condition->attribute->name, "device") != 0 || device_is_disk(root, name))
        return NULL;
    if (has_sysfs_entry(root, "sys/class/block", name))
        return xformat("%s is a partition, and its I/O counts under the whole device", name);
    if (is_volume(root, name))
        return xformat("\"%s\" is a volume's name; write volume = in place of device =", name);
    return xformat("no block device is named \"%s\"; GROUP BY device shows the busy ones", name);
}

void device_names_check(const struct query *query, struct root *root, struct strlist *notes)
{
    for (size_t i = 0; i < query->condition_count; i++) {
        if (query->conditions[i].comparison != COMPARE_EQUAL)
            continue;
        char *note = explain(&query->conditions[i], root);
        if (note != NULL)
            strlist_add(notes, note);
        free(note);
    }
}
