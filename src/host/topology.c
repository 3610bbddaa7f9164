#include "host/topology.h"

#include <ctype.h>
#include <dirent.h>

#define BLOCK_DIRECTORY "sys/block"

/* No real stack has this many devices below one, but a snapshot can describe a loop. */
enum {
    STACK_SIZE_LIMIT = 4096
};

static void replace_char(char *text, char from, char to)
{
    for (char *at = text; (at = strchr(at, from)) != NULL; at++)
        *at = to;
}

/* sysfs writes the "/" of a name such as cciss/c0d0 as "!". */
char *block_directory(const char *name)
{
    char *directory = xformat(BLOCK_DIRECTORY "/%s", name);

    replace_char(directory + strlen(BLOCK_DIRECTORY "/"), '/', '!');
    return directory;
}

/* Checking that an entry is a directory also puts it into a snapshot. */
static void list_devices(struct root *root, const char *directory, struct strlist *names)
{
    struct strlist entries = {0};

    root_list(root, directory, DT_UNKNOWN, &entries);
    for (size_t i = 0; i < entries.count; i++) {
        if (root->copy_to != NULL) {
            char *path = xformat("%s/%s", directory, entries.items[i]);
            root_has_directory(root, path);
            free(path);
        }
        replace_char(entries.items[i], '!', '/');
        strlist_add(names, entries.items[i]);
    }
    strlist_free(&entries);
}

void block_list_devices(struct root *root, struct strlist *names)
{
    list_devices(root, BLOCK_DIRECTORY, names);
}

/* Consumes `prefix` and the digits after it. False if either is missing. */
static bool strip_numbered(struct span *name, const char *prefix)
{
    size_t digits = 0;

    if (!span_strip_prefix(name, prefix))
        return false;
    while (digits < name->length && isdigit((unsigned char)name->data[digits]))
        digits++;
    *name = span_after(*name, digits);
    return digits > 0;
}

/* The name decides, since `slaves` can be empty for a while and a series must keep its tags. */
bool block_is_stacked(const char *name)
{
    static const char *const PREFIXES[] = {"md", "dm-", "drbd", "bcache"};

    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++) {
        struct span rest = span_of(name);
        if (strip_numbered(&rest, PREFIXES[i]))
            return true;
    }
    return strncmp(name, "md_", strlen("md_")) == 0;
}

char *nvme_path_head(const char *name)
{
    struct span rest = span_of(name);

    if (!strip_numbered(&rest, "nvme"))
        return NULL;
    const struct span subsystem = span_between(name, rest.data);
    if (!strip_numbered(&rest, "c"))
        return NULL;
    const char *namespace = rest.data;
    if (!strip_numbered(&rest, "n") || rest.length > 0)
        return NULL;
    return xformat("%.*s%s", SPAN_ARGS(subsystem), namespace);
}

void block_list_lower(struct root *root, const char *name, struct strlist *names)
{
    char *directory = block_directory(name);
    char *slaves = xformat("%s/slaves", directory);

    list_devices(root, slaves, names);
    free(slaves);
    free(directory);
}

static bool is_whole_device(struct root *root, const char *name)
{
    char *directory = block_directory(name);
    const bool found = root_has_directory(root, directory);

    free(directory);
    return found;
}

/* Partition 1 of sdc is sdc1. That of nvme0n1, which ends in a digit, is nvme0n1p1. */
static void strip_partition(char *name)
{
    size_t length = strlen(name);

    while (length > 0 && isdigit((unsigned char)name[length - 1]))
        length--;
    if (length >= 2 && name[length - 1] == 'p' && isdigit((unsigned char)name[length - 2]))
        length--;
    name[length] = '\0';
}

/* `path` with its links followed. It is relative to the root, and the caller frees it. */
static char *follow_links(struct root *root, const char *path)
{
    char *followed = xstrdup(path);

    for (size_t hops = 0; hops < MAXSYMLINKS; hops++) {
        char *target = root_link(root, followed);
        if (target == NULL)
            break;
        const char *slash = strrchr(followed, '/');
        const int directory_length = slash != NULL ? (int)(slash + 1 - followed) : 0;
        char *next = target[0] == '/' ? xstrdup(target + 1)
                                      : xformat("%.*s%s", directory_length, followed, target);
        free(target);
        free(followed);
        followed = next;
    }
    return followed;
}

char *block_device_at(struct root *root, const char *path)
{
    if (strncmp(path, "/dev/", strlen("/dev/")) != 0)
        return NULL;
    char *node = follow_links(root, path + 1);
    const char *slash = strrchr(node, '/');
    char *name = xstrdup(slash != NULL ? slash + 1 : node);
    struct span directory = span_between(node, slash != NULL ? slash : node);

    /* Nodes lie in /dev itself. Anything else, such as a file in /dev/shm, is not one. */
    bool found = span_is(directory, "dev") || span_strip_suffix(&directory, "/..");
    if (found && !is_whole_device(root, name)) {
        strip_partition(name);
        found = name[0] != '\0' && is_whole_device(root, name);
    }
    free(node);
    if (found)
        return name;
    free(name);
    return NULL;
}

void block_list_drives(struct root *root, const char *name, struct strlist *drives)
{
    struct strlist stack = {0};

    strlist_add(&stack, name);
    for (size_t i = 0; i < stack.count && i < STACK_SIZE_LIMIT; i++) {
        char *device = stack.items[i];
        const size_t count_before = stack.count;
        if (!is_whole_device(root, device))
            strip_partition(device);
        block_list_lower(root, device, &stack);
        if (stack.count == count_before && !strlist_has(drives, device))
            strlist_add(drives, device);
    }
    strlist_free(&stack);
}
