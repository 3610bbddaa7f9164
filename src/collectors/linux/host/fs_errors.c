#include "collectors/linux/host/fs_errors.h"

#include <inttypes.h>
#include <unistd.h>

#include "host/boot_record.h"

#define BTRFS "sys/fs/btrfs"
#define EXT4 "sys/fs/ext4"
#define MOUNT_RECORD "%s.mounted"

/* The function that records an error for each write that finds the journal aborted. */
#define JOURNAL_CHECK "ext4_journal_check_start"

/* ext4's code for EROFS, which the caller of that function may then record as its own error. */
enum {
    EXT4_ERR_EROFS = 8
};

/* An aborted journal still ends the transaction that it is committing, and the one that is open. */
enum {
    COMMITS_AFTER_ABORT = 2
};

/* In /proc/PID/stat, counting from the first word after the name. */
enum {
    START_TIME_COLUMN = 20
};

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

/* Whole seconds from the boot to a process's start. 0 if the process is hidden from this one. */
static double read_start_time(struct root *root, uint64_t pid)
{
    char *path = xformat("proc/%" PRIu64 "/stat", pid);
    struct buf text = {0};
    double ticks = NAN;

    if (root_read(root, path, &text, NULL)) {
        const char *name_end = strrchr(buf_text(&text), ')');
        struct span columns = span_of(name_end != NULL ? name_end + 1 : "");
        struct span word;
        for (int i = 1; i < START_TIME_COLUMN; i++)
            span_next_word(&columns, &word);
        kernel_parse_numbers(&columns, &ticks, 1);
    }
    buf_free(&text);
    free(path);
    return isnan(ticks) ? 0 : floor(ticks / (double)sysconf(_SC_CLK_TCK));
}

/* `which` is "first" or "last": ext4 keeps the details of no other errors. */
static bool ext4_error_shows_abort(struct kernel_reader *reader, const char *name,
                                   const char *which)
{
    struct span function;

    if (kernel_read_number(reader, EXT4 "/%s/%s_error_errcode", name, which) == EXT4_ERR_EROFS)
        return true;
    kernel_read_text(reader, &function, EXT4 "/%s/%s_error_func", name, which);
    return span_is(function, JOURNAL_CHECK);
}

/*
 * Late releases of Linux 6.1, among others, abort the journal after an error and show it nowhere:
 * the options still say "rw", and only a write fails. So this is inferred from the errors. On a
 * failing drive, errors in reading soon replace the one that showed it, so its time is kept.
 */
static void update_ext4_stop_time(struct kernel_reader *reader, const char *name, double *stop_time)
{
    static const char *const RECORDS[] = {"first", "last"};
    struct span options;

    kernel_read_lines(reader, &options, "proc/fs/ext4/%s/options", name);
    const bool any_error_stops = span_contains(options, "\nerrors=remount-ro\n");
    for (size_t i = 0; i < COUNT_OF(RECORDS); i++) {
        if (!any_error_stops && !ext4_error_shows_abort(reader, name, RECORDS[i]))
            continue;
        const double time = kernel_read_number(reader, EXT4 "/%s/%s_error_time", name, RECORDS[i]);
        *stop_time = fmax(*stop_time, time);
    }
}

/* The file starts with "12 transactions". Its directory is named after the journal's inode. */
static double read_commits(struct kernel_reader *reader, const char *name)
{
    struct span text;
    double commits = NAN;

    kernel_read_text(reader, &text, "proc/fs/jbd2/%s-8/info", name);
    kernel_parse_numbers(&text, &commits, 1);
    return commits;
}

/* Unlike the pid of the journal's thread, this changes with each mount in a container too. */
static uint64_t read_directory_inode(struct root *root, const char *name)
{
    char *path = xformat(EXT4 "/%s", name);
    struct stat status;
    const bool found = !root->replaying && root_stat(root, path, &status);

    free(path);
    return found ? status.st_ino : 0;
}

/* What shows that an error is past is gone when the agent next starts, so the result is kept. */
static void share_mount_time(struct kernel_reader *reader, const char *name,
                             struct ext4_watch *watch)
{
    const double recorded = kernel_read_number(reader, BOOT_RECORDS "/" MOUNT_RECORD, name);

    watch->mounted_after = fmax(watch->mounted_after, recorded);
    if (watch->mounted_after <= watch->stop_time || watch->mounted_after == recorded)
        return;
    char *record_name = xformat(MOUNT_RECORD, name);
    char *text = xformat("%.0f\n", watch->mounted_after);
    /* Any user may take a sample, and without the record later commits show the same. */
    boot_record_write(reader->root, record_name, text, IGNORE_ERROR);
    free(text);
    free(record_name);
}

/*
 * The errors stay on record when the file system is mounted again, which starts a new thread for
 * its journal. The start time of that thread settles it, but a sandbox hides the thread. So a new
 * mount or further commits also show that the error belongs to an earlier mount.
 */
static bool has_ext4_stopped(struct kernel_reader *reader, const char *name,
                             struct ext4_watch *watch)
{
    static const struct kernel_key BOOT_TIME = {"btime"};
    const struct ext4_watch before = *watch;
    double boot_time = NAN;
    struct span task;

    update_ext4_stop_time(reader, name, &watch->stop_time);
    if (watch->stop_time == 0)
        return false;
    kernel_read_text(reader, &task, EXT4 "/%s/journal_task", name);
    if (span_is(task, "<none>"))
        return false;
    if (!span_to_u64(task, &watch->journal_pid))
        watch->journal_pid = 0;

    const double commits = read_commits(reader, name);
    watch->directory_inode = read_directory_inode(reader->root, name);
    const bool is_new_mount =
        before.stop_time > 0 && (watch->journal_pid != before.journal_pid ||
                                 watch->directory_inode != before.directory_inode);
    if (watch->stop_time != before.stop_time)
        watch->commits = commits;
    /*
     * An aborted journal records an error for each write that is tried. So those since the last
     * sample are likely to be the old mount's, and if not, the next write will show it.
     */
    if (is_new_mount || commits > watch->commits + COMMITS_AFTER_ABORT)
        watch->mounted_after = fmax(watch->mounted_after, watch->stop_time + 1);
    share_mount_time(reader, name, watch);

    kernel_read_keys(reader, &BOOT_TIME, 1, &boot_time, "proc/stat");
    const double start_time = read_start_time(reader->root, watch->journal_pid);
    return watch->stop_time >=
           (start_time > 0 ? boot_time + start_time : fmax(boot_time, watch->mounted_after));
}

/* The source may be /dev/root or a link, so the device is found by its number. */
static struct fs_errors read_ext4_errors(struct kernel_reader *reader, const struct mount *mount,
                                         struct ext4_watch *watch)
{
    struct fs_errors errors = {.count = NAN};
    struct span lines;

    kernel_read_lines(reader, &lines, "sys/dev/block/%s/uevent", mount->number);
    for (struct span line; span_next(&lines, '\n', &line);) {
        if (!span_strip_prefix(&line, "DEVNAME="))
            continue;
        char *name = sysfs_name(line);
        errors.count = kernel_read_number(reader, EXT4 "/%s/errors_count", name);
        if (errors.count > 0)
            errors.stopped_writes = has_ext4_stopped(reader, name, watch);
        else
            watch->stop_time = 0;
        free(name);
        break;
    }
    return errors;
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

struct fs_errors fs_errors_read(struct kernel_reader *reader, const struct mount *mount,
                                struct ext4_watch *watch)
{
    /* The ext4 driver also mounts ext2 and ext3. */
    if (strncmp(mount->type, "ext", strlen("ext")) == 0)
        return read_ext4_errors(reader, mount, watch);
    if (strcmp(mount->type, "btrfs") == 0)
        return (struct fs_errors){.count = read_btrfs_errors(reader, mount)};
    return (struct fs_errors){.count = NAN};
}
