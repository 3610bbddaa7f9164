/*
 * An OSD's directory has links named block, block.db and block.wal. They lead, through udev's
 * links, to a device such as a logical volume, and sysfs tells which drives are below that.
 */
#include "host/osd_drives.h"

#include <dirent.h>

#include "host/topology.h"

/*
 * An OSD's directory is two levels below these: osd/CLUSTER-N from packages, FSID/osd.N under
 * cephadm, and NAMESPACE/FSID_UUID under Rook.
 */
static const char *const DATA_DIRECTORIES[] = {"var/lib/ceph", "var/lib/rook"};
static const char *const DEVICE_LINKS[] = {"block", "block.db", "block.wal"};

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

static void visit_osd(struct root *root, const char *directory, osd_visitor *visit, void *context)
{
    struct strlist devices = {0};
    uint64_t number = 0;

    for (size_t i = 0; i < COUNT_OF(DEVICE_LINKS); i++) {
        char *link = xformat("%s/%s", directory, DEVICE_LINKS[i]);
        char *device = block_linked_device(root, link);
        if (device != NULL)
            strlist_add(&devices, device);
        free(device);
        free(link);
    }
    if (devices.count > 0 && read_osd_number(root, directory, &number))
        visit(number, &devices, context);
    strlist_free(&devices);
}

void osd_list_devices(struct root *root, osd_visitor *visit, void *context)
{
    struct strlist parents = {0};
    struct strlist directories = {0};

    for (size_t i = 0; i < COUNT_OF(DATA_DIRECTORIES); i++)
        root_list_paths(root, DATA_DIRECTORIES[i], DT_DIR, &parents);
    for (size_t i = 0; i < parents.count; i++)
        root_list_paths(root, parents.items[i], DT_DIR, &directories);
    for (size_t i = 0; i < directories.count; i++)
        visit_osd(root, directories.items[i], visit, context);
    strlist_free(&directories);
    strlist_free(&parents);
}

struct osd_search {
    struct root *root;
    struct map *osds_by_drive;
};

static void add_osd(uint64_t number, const struct strlist *devices, void *context)
{
    const struct osd_search *search = context;
    struct strlist drives = {0};

    for (size_t i = 0; i < devices->count; i++)
        block_list_drives(search->root, devices->items[i], &drives);
    for (size_t i = 0; i < drives.count; i++) {
        const struct span drive = span_of(drives.items[i]);
        char *others = map_remove(search->osds_by_drive, drive);
        map_put(search->osds_by_drive, drive,
                others != NULL ? xformat("%s|%ju", others, (uintmax_t)number)
                               : xformat("%ju", (uintmax_t)number));
        free(others);
    }
    strlist_free(&drives);
}

void osd_drives_read(struct root *root, struct map *osds_by_drive)
{
    osd_list_devices(root, add_osd, &(struct osd_search){root, osds_by_drive});
}
