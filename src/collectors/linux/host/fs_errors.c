#include "collectors/linux/host/fs_errors.h"

#define BTRFS "sys/fs/btrfs"

static const struct kernel_key BTRFS_ERRORS[] = {
    {"write_errs"}, {"read_errs"}, {"flush_errs"}, {"corruption_errs"}, {"generation_errs"},
};

/* sysfs writes the "/" of a device's name, as in cciss/c0d0, as "!". The caller frees the result.
 */
static char *sysfs_name(struct span device)
{
    char *name = xstrndup(device.data, device.length);

    for (char *slash = strchr(name, '/'); slash != NULL; slash = strchr(slash, '/'))
        *slash = '!';
    return name;
}

/* The source may be /dev/root or a link, so the device is found by its number. */
static double read_ext4_errors(struct kernel_reader *reader, const struct mount *mount)
{
    struct span lines;

    kernel_read_lines(reader, &lines, "sys/dev/block/%s/uevent", mount->number);
    for (struct span line; span_next(&lines, '\n', &line);) {
        if (!span_strip_prefix(&line, "DEVNAME="))
            continue;
        char *name = sysfs_name(line);
        const double errors = kernel_read_number(reader, "sys/fs/ext4/%s/errors_count", name);
        free(name);
        return errors;
    }
    return NAN;
}

/* The kernel's name for a path such as /dev/mapper/vg-data, which the caller frees; or NULL. */
static char *device_name(struct root *root, const char *source)
{
    struct span name = span_of(source);

    if (!span_strip_prefix(&name, "/dev/") || span_contains(name, ".."))
        return NULL;
    char *target = root_link(root, source + 1);
    char *result = sysfs_name(target != NULL ? span_of(basename(target)) : name);
    free(target);
    return result;
}

static double sum_btrfs_errors(struct kernel_reader *reader, const char *uuid)
{
    struct strlist devices = {0};
    double counts[COUNT_OF(BTRFS_ERRORS)];

    kernel_list(reader, &devices, BTRFS "/%s/devinfo", uuid);
    double total = devices.count > 0 ? 0 : NAN;
    for (size_t i = 0; i < devices.count; i++) {
        kernel_read_keys(reader, BTRFS_ERRORS, COUNT_OF(counts), counts,
                         BTRFS "/%s/devinfo/%s/error_stats", uuid, devices.items[i]);
        for (size_t j = 0; j < COUNT_OF(counts); j++)
            total += counts[j];
    }
    strlist_free(&devices);
    return total;
}

/* A btrfs mount has an anonymous device number, so it is found by the device that is its source. */
static double read_btrfs_errors(struct kernel_reader *reader, const struct mount *mount)
{
    char *device = device_name(reader->root, mount->source);
    struct strlist uuids = {0};
    double errors = NAN;

    if (device != NULL)
        kernel_list(reader, &uuids, BTRFS);
    for (size_t i = 0; i < uuids.count && isnan(errors); i++) {
        char *member = xformat(BTRFS "/%s/devices/%s", uuids.items[i], device);
        if (root_has_directory(reader->root, member))
            errors = sum_btrfs_errors(reader, uuids.items[i]);
        free(member);
    }
    strlist_free(&uuids);
    free(device);
    return errors;
}

double fs_errors_read(struct kernel_reader *reader, const struct mount *mount)
{
    /* The ext4 driver also mounts ext2 and ext3. */
    if (strncmp(mount->type, "ext", strlen("ext")) == 0)
        return read_ext4_errors(reader, mount);
    if (strcmp(mount->type, "btrfs") == 0)
        return read_btrfs_errors(reader, mount);
    return NAN;
}
