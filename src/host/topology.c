#include "host/topology.h"

#include <ctype.h>
#include <dirent.h>

#define BLOCK_DIRECTORY "sys/block"

/* No real stack has this many devices below one, but a snapshot can describe a loop. */
enum {
    STACK_SIZE_LIMIT = 4096
};

enum {
    LINK_CHAIN_LIMIT = 8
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

bool block_is_whole(struct root *root, const char *name)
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

char *block_partition_parent(const char *name)
{
    char *parent = xstrdup(name);

    strip_partition(parent);
    return parent;
}

static void strip_last_component(struct buf *path)
{
    const char *slash = memrchr(buf_text(path), '/', path->length);

    path->length = slash != NULL ? (size_t)(slash - path->data) : 0;
}

/* Replaces the path of a link with the path, from the root, of its target. */
static void follow_link(struct buf *path, struct span target)
{
    if (span_strip_prefix(&target, "/"))
        path->length = 0;
    strip_last_component(path);
    while (span_strip_prefix(&target, "../"))
        strip_last_component(path);
    buf_format(path, "%s%.*s", path->length > 0 ? "/" : "", SPAN_ARGS(target));
}

char *block_linked_device(struct root *root, const char *link)
{
    struct buf path = {0};

    if (strstr(link, "../") != NULL)
        return NULL;
    buf_add_text(&path, link);
    for (int i = 0; i < LINK_CHAIN_LIMIT; i++) {
        char *target = root_link(root, buf_text(&path));
        if (target == NULL)
            break;
        follow_link(&path, span_of(target));
        free(target);
        /* This also keeps a snapshot from copying links that lie elsewhere. */
        if (strncmp(buf_text(&path), "dev/", strlen("dev/")) != 0 ||
            span_contains(buf_span(&path), "../"))
            path.length = 0;
        if (path.length == 0)
            break;
    }
    struct span name = buf_span(&path);
    char *device = span_strip_prefix(&name, "dev/") ? xstrndup(name.data, name.length) : NULL;
    buf_free(&path);
    return device;
}

void block_list_drives(struct root *root, const char *name, struct strlist *drives)
{
    struct strlist stack = {0};

    strlist_add(&stack, name);
    for (size_t i = 0; i < stack.count && i < STACK_SIZE_LIMIT; i++) {
        char *device = stack.items[i];
        const size_t count_before = stack.count;
        if (!block_is_whole(root, device))
            strip_partition(device);
        block_list_lower(root, device, &stack);
        if (stack.count == count_before && !strlist_has(drives, device))
            strlist_add(drives, device);
    }
    strlist_free(&stack);
}
