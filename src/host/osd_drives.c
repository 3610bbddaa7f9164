/*
 * An OSD's directory has links named block, block.db and block.wal. They lead, through udev's
 * links, to a device such as a logical volume, and sysfs tells which drives are below that.
 */
#include "host/osd_drives.h"

#include <dirent.h>

#include "host/topology.h"

enum {
    LINK_CHAIN_LIMIT = 8
};

/*
 * An OSD's directory is two levels below these: osd/CLUSTER-N from packages, FSID/osd.N under
 * cephadm, and NAMESPACE/FSID_UUID under Rook.
 */
static const char *const DATA_DIRECTORIES[] = {"var/lib/ceph", "var/lib/rook"};
static const char *const DEVICE_LINKS[] = {"block", "block.db", "block.wal"};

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

/* Appends the drives below the device that a link leads to. */
static void list_linked_drives(struct root *root, const char *directory, const char *link,
                               struct strlist *drives)
{
    struct buf path = {0};

    buf_format(&path, "%s/%s", directory, link);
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
    if (strncmp(buf_text(&path), "dev/", strlen("dev/")) == 0)
        block_list_drives(root, buf_text(&path) + strlen("dev/"), drives);
    buf_free(&path);
}

/* The number is in the file whoami, and usually at the end of the directory's name too. */
static bool read_osd_number(struct root *root, const char *directory, uint64_t *number)
{
    char *path = xformat("%s/whoami", directory);
    struct buf text = {0};
    const bool found =
        root_read(root, path, &text, NULL) && span_to_u64(span_trim(buf_span(&text)), number);
    const char *suffix = directory + strlen(directory);

    buf_free(&text);
    free(path);
    while (suffix > directory && strchr(".-/", suffix[-1]) == NULL)
        suffix--;
    return found || span_to_u64(span_of(suffix), number);
}

static void add_osd(struct root *root, const char *directory, struct map *osds_by_drive)
{
    struct strlist drives = {0};
    uint64_t number = 0;

    for (size_t i = 0; i < COUNT_OF(DEVICE_LINKS); i++)
        list_linked_drives(root, directory, DEVICE_LINKS[i], &drives);
    if (drives.count > 0 && read_osd_number(root, directory, &number)) {
        for (size_t i = 0; i < drives.count; i++) {
            const struct span drive = span_of(drives.items[i]);
            char *others = map_remove(osds_by_drive, drive);
            map_put(osds_by_drive, drive,
                    others != NULL ? xformat("%s|%ju", others, (uintmax_t)number)
                                   : xformat("%ju", (uintmax_t)number));
            free(others);
        }
    }
    strlist_free(&drives);
}

void osd_drives_read(struct root *root, struct map *osds_by_drive)
{
    struct strlist parents = {0};
    struct strlist directories = {0};

    for (size_t i = 0; i < COUNT_OF(DATA_DIRECTORIES); i++)
        root_list_paths(root, DATA_DIRECTORIES[i], DT_DIR, &parents);
    for (size_t i = 0; i < parents.count; i++)
        root_list_paths(root, parents.items[i], DT_DIR, &directories);
    for (size_t i = 0; i < directories.count; i++)
        add_osd(root, directories.items[i], osds_by_drive);
    strlist_free(&directories);
    strlist_free(&parents);
}
