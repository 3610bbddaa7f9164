#include "collectors/linux/events/drive_table.h"

#include <inttypes.h>

#include "collectors/linux/events/drive_addresses.h"
#include "host/topology.h"

/* How long a scan waits for the serial numbers of new virtio disks. */
#define SERIAL_WAIT SECOND

/* Drives behind a slow adapter or a network may appear this long after the boot. */
#define RETURN_TIME (5 * MINUTE)

enum {
    GONE_LIMIT = 1024 /* the oldest is forgotten first */
};

static const char *serial_of(const struct known_drive *drive)
{
    return drive->identity.tags[DRIVE_SERIAL];
}

static bool have_one_serial(const struct known_drive *left, const struct known_drive *right)
{
    if (serial_of(left) == NULL || serial_of(right) == NULL)
        return serial_of(left) == serial_of(right);
    return strcmp(serial_of(left), serial_of(right)) == 0;
}

static bool is_there(const struct known_drive *drive)
{
    return drive->presence == PRESENCE_NEW || drive->presence == PRESENCE_THERE;
}

static bool is_of_earlier_boot(const struct known_drive *drive)
{
    return drive->presence == PRESENCE_EXPECTED || drive->presence == PRESENCE_RETURNED;
}

static void list_add(struct drive_list *list, struct known_drive *drive)
{
    list->items = xgrow(list->items, list->count, &list->capacity, sizeof(struct known_drive *));
    list->items[list->count++] = drive;
}

/* The last of this presence, or NULL. `list` may be NULL. */
static struct known_drive *list_find(const struct drive_list *list, enum drive_presence presence)
{
    for (size_t i = list != NULL ? list->count : 0; i > 0; i--)
        if (list->items[i - 1]->presence == presence)
            return list->items[i - 1];
    return NULL;
}

static void free_list(void *value)
{
    struct drive_list *list = value;

    free(list->items);
    free(list);
}

static void index_name(struct map *index, const char *name, struct known_drive *drive)
{
    struct drive_list *list = map_get(index, span_of(name));

    if (list == NULL) {
        list = xcalloc(1, sizeof *list);
        map_put(index, span_of(name), list);
    }
    list_add(list, drive);
}

static void rebuild_index(struct drive_table *table)
{
    map_free(&table->by_name, free_list);
    for (size_t i = 0; i < table->drives.count; i++) {
        struct known_drive *drive = table->drives.items[i];
        if (is_of_earlier_boot(drive))
            continue;
        index_name(&table->by_name, drive->name, drive);
        for (size_t j = 0; j < drive->addresses.count; j++)
            index_name(&table->by_name, drive->addresses.items[j], drive);
    }
}

static struct known_drive *add_drive(struct drive_table *table, struct span name)
{
    struct known_drive *drive = xcalloc(1, sizeof *drive);

    drive->name = xstrndup(name.data, name.length);
    drive->head = nvme_path_head(drive->name);
    drive->timeouts = NAN;
    list_add(&table->drives, drive);
    return drive;
}

static void free_drive(struct known_drive *drive, struct root *root)
{
    root_close_cached(root, &drive->timeouts_file);
    drive_identity_free(&drive->identity);
    strlist_free(&drive->addresses);
    free(drive->head);
    free(drive->name);
    free(drive);
}

static double read_timeouts(struct known_drive *drive, struct root *root)
{
    char *directory = block_directory(drive->name);
    char *path = xformat("%s/device/iotmo_cnt", directory);
    struct buf text = {0};
    const double count = root_reread(root, &drive->timeouts_file, path, &text, NULL)
                             ? kernel_parse_number(span_trim(buf_span(&text)))
                             : NAN;

    buf_free(&text);
    free(path);
    free(directory);
    return count >= 0 && count <= UINT32_MAX ? count : NAN;
}

/* libata sends every failed command down the path of a timeout. It logs the true ones. */
static bool counts_only_timeouts(struct kernel_reader *reader, const char *directory)
{
    struct span vendor;

    return !kernel_read_text(reader, &vendor, "%s/device/vendor", directory) ||
           !span_is(vendor, "ATA");
}

uint64_t drive_silent_timeouts(struct known_drive *drive, struct root *root)
{
    if (!is_there(drive) || isnan(drive->timeouts))
        return 0;
    const double count = read_timeouts(drive, root);
    const double silent = count - drive->timeouts - (double)drive->logged_timeouts;

    drive->timeouts = isnan(count) ? drive->timeouts : count;
    drive->logged_timeouts = 0;
    return silent > 0 ? (uint64_t)silent : 0;
}

/* Scanning */

/* Volumes come and go all day. These kinds have a device behind them in sysfs, as drives do. */
static bool is_network_volume(const char *name)
{
    struct span rest = span_of(name);

    return span_strip_prefix(&rest, "rbd") || span_strip_prefix(&rest, "sp-");
}

/* Inodes mean nothing in a snapshot, where a serial number tells whether a drive is the same. */
static bool is_same_drive(const struct known_drive *known, struct kernel_reader *reader,
                          uint64_t inode)
{
    struct known_drive found = {0};

    if (!reader->root->replaying)
        return known->inode == inode;
    drive_identity_read(&found.identity, reader, &(struct drive_index){0}, known->name);
    drive_identity_wait(&found.identity, reader->root, clock_mono() + SERIAL_WAIT);
    const bool is_same = have_one_serial(known, &found);
    drive_identity_free(&found.identity);
    return is_same;
}

static void scan_device(struct drive_table *table, struct kernel_reader *reader, const char *name)
{
    struct known_drive *drive = list_find(map_get(&table->by_name, span_of(name)), PRESENCE_THERE);
    char *directory = block_directory(name);
    char *hardware = xformat("%s/device", directory);
    struct stat status;

    if (!root_stat(reader->root, directory, &status)) {
        drive = NULL;
    } else if (drive == NULL || !is_same_drive(drive, reader, status.st_ino)) {
        drive = root_has_directory(reader->root, hardware) ? add_drive(table, span_of(name)) : NULL;
        if (drive != NULL) {
            drive->inode = status.st_ino;
            if (counts_only_timeouts(reader, directory))
                drive->timeouts = read_timeouts(drive, reader->root);
            drive_identity_read(&drive->identity, reader, &(struct drive_index){0}, name);
            drive_addresses_read(reader, name, &drive->addresses);
        }
    }
    if (drive != NULL)
        drive->is_listed = true;
    free(hardware);
    free(directory);
}

static void list_devices(struct drive_table *table, struct kernel_reader *reader)
{
    struct strlist names = {0};

    for (size_t i = 0; i < table->drives.count; i++)
        table->drives.items[i]->is_listed = false;
    block_list_devices(reader->root, &names);
    for (size_t i = 0; i < names.count; i++)
        if (!block_is_stacked(names.items[i]) && !is_network_volume(names.items[i]))
            scan_device(table, reader, names.items[i]);
    strlist_free(&names);

    const int64_t deadline = clock_mono() + SERIAL_WAIT;
    for (size_t i = 0; i < table->drives.count; i++)
        if (table->drives.items[i]->is_listed)
            drive_identity_wait(&table->drives.items[i]->identity, reader->root, deadline);
}

/* Whether a new drive was there before the reboot, under any name. `earlier` is by serial. */
static bool has_returned(const struct map *earlier, const struct known_drive *drive)
{
    if (serial_of(drive) == NULL)
        return false;
    const struct drive_list *same = map_get(earlier, span_of(serial_of(drive)));
    for (size_t i = 0; same != NULL && i < same->count; i++)
        same->items[i]->presence = PRESENCE_RETURNED;
    return same != NULL;
}

/* Leaves as new only the drives that are. Returns whether the scan has found any. */
static bool sort_out_new(struct drive_table *table)
{
    struct map earlier = {0};
    bool has_found = false;

    for (size_t i = 0; i < table->drives.count; i++) {
        struct known_drive *drive = table->drives.items[i];
        if (drive->presence == PRESENCE_EXPECTED && serial_of(drive) != NULL)
            index_name(&earlier, serial_of(drive), drive);
        if (drive->presence != PRESENCE_NEW)
            continue;
        has_found = true;
        const bool may_be_old = table->is_rebooted && serial_of(drive) == NULL;
        if (has_returned(&earlier, drive) || may_be_old || !table->has_baseline)
            drive->presence = PRESENCE_THERE;
    }
    map_free(&earlier, free_list);
    table->has_baseline = true;
    table->is_rebooted = false;
    return has_found;
}

/* Frees those that no message can mean any more. Returns whether there were any. */
static bool forget_drives(struct drive_table *table, struct root *root, int64_t uptime)
{
    struct drive_list *drives = &table->drives;
    size_t gone = 0;
    size_t kept = 0;

    for (size_t i = 0; i < drives->count; i++)
        gone += drives->items[i]->presence == PRESENCE_GONE ? 1 : 0;
    for (size_t i = 0; i < drives->count; i++) {
        struct known_drive *drive = drives->items[i];
        if ((drive->presence == PRESENCE_GONE && gone-- > GONE_LIMIT) ||
            drive->presence == PRESENCE_RETURNED ||
            (drive->presence == PRESENCE_EXPECTED && uptime >= RETURN_TIME))
            free_drive(drive, root);
        else
            drives->items[kept++] = drive;
    }
    const bool has_forgotten = kept < drives->count;
    drives->count = kept;
    return has_forgotten;
}

bool drive_table_scan(struct drive_table *table, struct kernel_reader *reader, int64_t uptime,
                      drive_change_callback *report, void *context)
{
    list_devices(table, reader);
    bool has_changed = sort_out_new(table);

    for (size_t i = 0; i < table->drives.count; i++) {
        struct known_drive *drive = table->drives.items[i];
        const bool is_missing = drive->presence == PRESENCE_EXPECTED && uptime >= RETURN_TIME;
        if (drive->presence == PRESENCE_THERE && !drive->is_listed) {
            drive->presence = PRESENCE_JUST_GONE;
            root_close_cached(reader->root, &drive->timeouts_file);
            has_changed = true;
        }
        const struct drive_change change = {drive->presence == PRESENCE_NEW,
                                            is_missing ? NULL : drive->name, serial_of(drive)};
        if (drive->head == NULL &&
            (change.is_added || is_missing || drive->presence == PRESENCE_JUST_GONE))
            report(&change, context);
    }
    has_changed = forget_drives(table, reader->root, uptime) || has_changed;
    if (has_changed)
        rebuild_index(table);
    return has_changed;
}

bool drive_table_find(const struct drive_table *table, const char *name, struct drive_list *found)
{
    const struct drive_list *named = map_get(&table->by_name, span_of(name));
    const struct known_drive *come = list_find(named, PRESENCE_NEW);
    const struct known_drive *left = list_find(named, PRESENCE_JUST_GONE);
    const size_t count_before = found->count;

    if (come != NULL && left != NULL && !have_one_serial(come, left))
        return false;
    for (size_t i = 0; named != NULL && i < named->count; i++) {
        const enum drive_presence presence = named->items[i]->presence;
        if (presence != PRESENCE_GONE && (presence != PRESENCE_NEW || left == NULL))
            list_add(found, named->items[i]);
    }
    struct known_drive *last = list_find(named, PRESENCE_GONE);
    if (found->count == count_before && last != NULL)
        list_add(found, last);
    return true;
}

void drive_table_settle(struct drive_table *table)
{
    for (size_t i = 0; i < table->drives.count; i++) {
        struct known_drive *drive = table->drives.items[i];
        if (drive->presence == PRESENCE_NEW)
            drive->presence = PRESENCE_THERE;
        if (drive->presence == PRESENCE_JUST_GONE)
            drive->presence = PRESENCE_GONE;
    }
}

/* Saving */

static const char *const PRESENCE_NAMES[] = {
    [PRESENCE_NEW] = "there", [PRESENCE_THERE] = "there",       [PRESENCE_JUST_GONE] = "gone",
    [PRESENCE_GONE] = "gone", [PRESENCE_EXPECTED] = "expected", [PRESENCE_RETURNED] = "returned",
};

/* Tabs separate the columns, since a serial number may hold spaces. */
void drive_table_save(const struct drive_table *table, struct buf *out)
{
    for (size_t i = 0; i < table->drives.count; i++) {
        const struct known_drive *drive = table->drives.items[i];
        buf_format(out, "%s\t%s\t%s\t%" PRIu64 "\t%.0f\t", drive->name,
                   PRESENCE_NAMES[drive->presence],
                   serial_of(drive) != NULL ? serial_of(drive) : "", drive->inode,
                   drive->timeouts + (double)drive->logged_timeouts);
        strlist_join(&drive->addresses, " ", out);
        buf_add_char(out, '\n');
    }
}

static void restore_drive(struct drive_table *table, struct span line)
{
    enum {
        NAME,
        PRESENCE,
        SERIAL,
        INODE,
        TIMEOUTS,
        COUNT
    };
    struct span columns[COUNT];

    for (size_t i = 0; i < COUNT; i++)
        if (!span_next(&line, '\t', &columns[i]))
            return;
    struct known_drive *drive = add_drive(table, columns[NAME]);
    drive->presence = PRESENCE_GONE;
    for (size_t i = 0; i < COUNT_OF(PRESENCE_NAMES); i++)
        if (span_is(columns[PRESENCE], PRESENCE_NAMES[i]))
            drive->presence = (enum drive_presence)i;
    if (columns[SERIAL].length > 0)
        drive->identity.tags[DRIVE_SERIAL] = xstrndup(columns[SERIAL].data, columns[SERIAL].length);
    /* With an inode of 0, the drive counts as replaced. */
    (void)span_to_u64(columns[INODE], &drive->inode);
    drive->timeouts = kernel_parse_number(columns[TIMEOUTS]);
    for (struct span address; span_next_word(&line, &address);)
        strlist_add_span(&drive->addresses, address);
}

void drive_table_restore(struct drive_table *table, struct span lines)
{
    for (struct span line; span_next(&lines, '\n', &line);)
        restore_drive(table, line);
    table->has_baseline = true;
    rebuild_index(table);
}

void drive_table_reboot(struct drive_table *table, struct root *root)
{
    struct drive_list *drives = &table->drives;
    size_t kept = 0;

    for (size_t i = 0; i < drives->count; i++) {
        struct known_drive *drive = drives->items[i];
        if (serial_of(drive) != NULL && (is_there(drive) || drive->presence == PRESENCE_EXPECTED)) {
            drive->presence = PRESENCE_EXPECTED;
            drives->items[kept++] = drive;
        } else {
            free_drive(drive, root);
        }
    }
    drives->count = kept;
    table->is_rebooted = true;
    rebuild_index(table);
}

void drive_table_free(struct drive_table *table, struct root *root)
{
    for (size_t i = 0; i < table->drives.count; i++)
        free_drive(table->drives.items[i], root);
    free(table->drives.items);
    map_free(&table->by_name, free_list);
    *table = (struct drive_table){0};
}
