/*
 * drivestat: which physical drive each device is, and its state, from sysfs.
 *
 * Most files are answered from the kernel's memory. The temperature takes a command to the drive,
 * so all drives are asked first, and the points are written once they have answered.
 */
#include "collectors/linux/block/pcie_link.h"
#include "collectors/linux/block/scsi_errors.h"
#include "collectors/linux/block/storpool_disks.h"
#include "collectors/linux/linux.h"
#include "host/drive_identity.h"
#include "host/topology.h"
#include "host/volumes.h"
#include "pipeline/instance_table.h"
#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"device", "The kernel's name, such as sda"},
    {"sp_id", "The StorPool disks on it, joined by |. A journal has j before its id"},
    DRIVE_TAG_ROWS,
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"size_bytes", GAUGE(BYTES), "Its size"},
    {"online", FLAG,
     "0 if the kernel has taken it offline, or is reconnecting to it", LOWER_IS_WORSE},
    {"paths", HOW_MANY, "The paths to it. Devices with one wwn and serial share this count"},
    {"paths_up", HOW_MANY, "Those that are usable", LOWER_IS_WORSE},
    {"io_errors", RUNNING_TOTAL(NONE), "SCSI and SATA commands that failed, without smartstat's"},
    {"io_timeouts", RUNNING_TOTAL(NONE), "SCSI and SATA commands that timed out, likewise"},
    {"pcie_errors", RUNNING_TOTAL(NONE), "Errors on an NVMe drive's link, corrected ones too"},
    {"link_speed", GAUGE(BITS_PER_SECOND),
     "The speed of each lane of that link: 8e9 for 8 GT/s", LOWER_IS_WORSE},
    {"link_speed_max", GAUGE(BITS_PER_SECOND), "The most that both the drive and its slot can do"},
    {"link_width", HOW_MANY, "The lanes in use", LOWER_IS_WORSE},
    {"link_width_max", HOW_MANY, "The most that both the drive and its slot have"},
    {"temperature", TEMPERATURE, "A SATA drive needs the module drivetemp for it"},
    {"unresponsive", FLAG, "1 if it has not given its temperature or serial number within 2 s"},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"drivestat", "Which physical drive each device is, and its state",
     TAG_LIST, FIELD_LIST},
    {0},
};
/* clang-format on */

#define SECTOR_SIZE 512.0
#define MILLIDEGREES 1000.0

/* A drive that has not answered by then is unresponsive. */
#define ANSWER_WAIT (2 * SECOND)

struct drivestat_settings {
    struct strlist initdisk;
};

static const struct setting SETTINGS[] = {
    {SETTING(drivestat_settings, initdisk, COMMAND_TYPE)},
    {0},
};

struct path_count {
    unsigned total;
    unsigned up;
};

struct drive {
    struct instance_entry entry;
    struct drive_identity identity;
    struct device_attribute temperature;
    struct path_count paths;      /* its own; other devices may lead to the same drive */
    struct path_count *all_paths; /* with theirs, while the points are being written */
    double size;
    struct scsi_errors errors;
    struct pcie_link link;
};

struct drivestat {
    struct instance_table drives;
    struct storpool_disks storpool_disks;
    struct volumes volumes;
    struct kernel_reader reader;
    bool has_new_drive;
};

/* A driver with no notion of state, such as virtio, has no file for it. */
static bool is_path_up(struct kernel_reader *reader, const char *directory)
{
    struct span state;

    if (kernel_read_text(reader, &state, "%s/device/state", directory) && state.length > 0 &&
        !span_is(state, "running") && !span_is(state, "quiesce") && !span_is(state, "live"))
        return false;
    return !kernel_read_text(reader, &state, "%s/ana_state", directory) ||
           span_is(state, "optimized") || span_is(state, "non-optimized");
}

/* NVMe has its sensor in the device's directory, or before Linux 5.11 in its PCI parent's. */
static void start_temperature(struct drive *drive, struct kernel_reader *reader,
                              const char *directory)
{
    static const char *const PARENTS[] = {"device", "device/hwmon", "device/device/hwmon"};
    char *path = NULL;

    for (size_t i = 0; path == NULL && i < COUNT_OF(PARENTS); i++) {
        struct strlist names = {0};
        kernel_list(reader, &names, "%s/%s", directory, PARENTS[i]);
        for (size_t j = 0; path == NULL && j < names.count; j++) {
            struct span number = span_of(names.items[j]);
            if (span_strip_prefix(&number, "hwmon") && number.length > 0)
                path = xformat("%s/%s/%s/temp1_input", directory, PARENTS[i], names.items[j]);
        }
        strlist_free(&names);
    }
    if (path != NULL)
        device_attribute_start(&drive->temperature, reader->root, path);
    free(path);
}

/* The temperature is asked for over the first path that is up. */
static void read_path(struct drive *drive, struct kernel_reader *reader, const char *name)
{
    char *directory = block_directory(name);

    drive->paths.total++;
    if (strncmp(name, "nvme", strlen("nvme")) == 0)
        pcie_link_add(&drive->link, reader, directory);
    if (is_path_up(reader, directory)) {
        drive->paths.up++;
        if (drive->paths.up == 1)
            start_temperature(drive, reader, directory);
    }
    free(directory);
}

static bool is_drive(const struct collector *collector, const char *name)
{
    const struct drivestat *state = collector->state;
    char *head = nvme_path_head(name);
    const bool is_nvme_path = head != NULL;

    free(head);
    return !is_nvme_path && !block_is_stacked(name) && collector_selects(collector, name) &&
           volumes_name(&state->volumes, name) == NULL;
}

static void read_hardware(struct drive *drive, struct kernel_reader *reader,
                          const struct drive_index *index)
{
    const struct strlist *nvme_paths = drive_index_paths(index, drive->entry.name);

    drive->errors = scsi_errors_read(reader, drive->entry.name);
    drive->paths = (struct path_count){0};
    if (nvme_paths == NULL)
        read_path(drive, reader, drive->entry.name);
    for (size_t i = 0; nvme_paths != NULL && i < nvme_paths->count; i++)
        read_path(drive, reader, nvme_paths->items[i]);
}

static void read_drive(struct drivestat *state, const struct drive_index *index, const char *name)
{
    struct kernel_reader *reader = &state->reader;
    char *directory = block_directory(name);
    char *hardware = xformat("%s/device", directory);

    root_enter(reader->root, directory);
    const bool has_hardware = root_has_directory(reader->root, hardware);
    const double size = kernel_read_number(reader, "%s/size", directory) * SECTOR_SIZE;

    /* Drivers such as nbd create devices in advance, with nothing behind them. */
    struct drive *drive =
        has_hardware || size > 0 ? instance_table_get(&state->drives, span_of(name)) : NULL;
    if (drive != NULL) {
        state->has_new_drive |= !drive->entry.known;
        drive->size = size;
        drive->errors = (struct scsi_errors){{NAN, NAN}};
        drive->link = UNKNOWN_PCIE_LINK;
        drive->paths = (struct path_count){1, 1};
        drive_identity_read(&drive->identity, reader, index, name);
        if (has_hardware)
            read_hardware(drive, reader, index);
    }
    root_leave(reader->root);
    free(hardware);
    free(directory);
}

static struct drive *drive_at(const struct drivestat *state, size_t index)
{
    return CONTAINER_OF(state->drives.entries[index], struct drive, entry);
}

/*
 * Devices with the same WWN and serial number are paths to one drive. Returns the count that they
 * share, or NULL if this one's identity is not enough to tell.
 */
static struct path_count *shared_paths(struct map *counts, const struct drive *drive)
{
    const char *wwn = drive->identity.tags[DRIVE_WWN];
    const char *serial = drive->identity.tags[DRIVE_SERIAL];

    if (wwn == NULL || (drive_wwn_is_blank(wwn) && drive_serial_is_blank(serial)))
        return NULL;
    char *key = xformat("%s\n%s", wwn, serial != NULL ? serial : "");
    struct path_count *count = map_get(counts, span_of(key));
    if (count == NULL) {
        count = xcalloc(1, sizeof *count);
        map_put(counts, span_of(key), count);
    }
    free(key);
    return count;
}

static void set_key(struct collector *collector, struct drive *drive)
{
    const struct drivestat *state = collector->state;
    struct tag tags[DRIVE_TAG_COUNT + 2];
    struct buf ids = {0};
    size_t count = 0;

    storpool_disks_add_ids(&state->storpool_disks, drive->entry.name, &ids);
    tags[count++] = (struct tag){"device", drive->entry.name};
    tags[count++] = (struct tag){"sp_id", buf_text(&ids)};
    for (enum drive_tag tag = 0; tag < DRIVE_TAG_COUNT; tag++)
        tags[count++] = (struct tag){DRIVE_TAG_KEYS[tag], drive->identity.tags[tag]};
    point_key(collector, &drive->entry.key, "drivestat", tags, count);
    buf_free(&ids);
}

static void write_point(struct collector *collector, struct drive *drive, struct path_count paths,
                        int64_t deadline)
{
    struct buf text = {0};
    const bool has_serial = drive_identity_wait(&drive->identity, collector->root, deadline);
    const enum lookup temperature =
        device_attribute_wait(&drive->temperature, collector->root, deadline, &text);

    set_key(collector, drive);
    point_begin(collector, &drive->entry.key);
    point_rounded(collector, "io_errors", drive->errors.counts[SCSI_ERRORS]);
    point_rounded(collector, "io_timeouts", drive->errors.counts[SCSI_TIMEOUTS]);
    point_rounded(collector, "link_speed", drive->link.speed);
    point_rounded(collector, "link_speed_max", drive->link.max_speed);
    point_rounded(collector, "link_width", drive->link.width);
    point_rounded(collector, "link_width_max", drive->link.max_width);
    point_unsigned(collector, "online", drive->paths.up > 0);
    point_unsigned(collector, "paths", paths.total);
    point_unsigned(collector, "paths_up", paths.up);
    point_rounded(collector, "pcie_errors", drive->link.errors);
    point_rounded(collector, "size_bytes", drive->size);
    point_rounded(collector, "temperature",
                  kernel_parse_number(span_trim(buf_span(&text))) / MILLIDEGREES);
    point_unsigned(collector, "unresponsive", !has_serial || temperature == LOOKUP_PENDING);
    point_end(collector);
    buf_free(&text);
}

static void write_points(struct collector *collector)
{
    const struct drivestat *state = collector->state;
    const int64_t deadline = clock_mono() + ANSWER_WAIT;
    struct map counts = {0};

    for (size_t i = 0; i < state->drives.count; i++) {
        struct drive *drive = drive_at(state, i);
        drive->all_paths = shared_paths(&counts, drive);
        if (drive->all_paths == NULL)
            continue;
        drive->all_paths->total += drive->paths.total;
        drive->all_paths->up += drive->paths.up;
    }
    for (size_t i = 0; i < state->drives.count; i++) {
        struct drive *drive = drive_at(state, i);
        write_point(collector, drive, drive->all_paths != NULL ? *drive->all_paths : drive->paths,
                    deadline);
        drive->all_paths = NULL;
    }
    map_free(&counts, free);
}

static void read_drives(struct collector *collector)
{
    struct drivestat *state = collector->state;
    struct drive_index index = {0};

    kernel_reader_begin(&state->reader, collector->root, collector->status);
    volumes_refresh(&state->volumes, collector->root);
    drive_index_refresh(&index, &state->reader);
    state->has_new_drive = false;
    instance_table_begin(&state->drives, collector->tick.mono);
    for (size_t i = 0; i < index.devices.count; i++)
        if (is_drive(collector, index.devices.items[i]))
            read_drive(state, &index, index.devices.items[i]);
    instance_table_end(&state->drives);
    drive_index_free(&index);
    kernel_reader_end(&state->reader);
}

static void on_listed(struct collector *collector)
{
    write_points(collector);
    collector_finish(collector, NULL);
}

static void release_drive(void *entry, void *context)
{
    struct drive *drive = entry;

    (void)context;
    drive_identity_free(&drive->identity);
    device_attribute_free(&drive->temperature);
}

static bool open_drivestat(struct collector *collector, struct error *error)
{
    const struct drivestat_settings *settings = collector->spec->settings;
    struct drivestat *state = collector->state;

    (void)error;
    state->drives.entry_size = sizeof(struct drive);
    state->drives.release = release_drive;
    state->storpool_disks = (struct storpool_disks){collector, &settings->initdisk, on_listed};
    return true;
}

static enum sample_result sample_drivestat(struct collector *collector, struct error *error)
{
    struct drivestat *state = collector->state;

    (void)error;
    read_drives(collector);
    storpool_disks_replay(&state->storpool_disks);
    /* Every listing is waited for, so that a new drive has its id from its first point on. */
    storpool_disks_update(&state->storpool_disks, state->has_new_drive);
    if (state->storpool_disks.run != NULL)
        return SAMPLE_PENDING;
    write_points(collector);
    return SAMPLE_DONE;
}

static void close_drivestat(struct collector *collector)
{
    struct drivestat *state = collector->state;

    instance_table_free(&state->drives);
    storpool_disks_free(&state->storpool_disks);
    volumes_free(&state->volumes);
    kernel_reader_free(&state->reader);
}

const struct collector_type DRIVESTAT = {
    .name = "drivestat",
    .measurements = MEASUREMENTS,
    .reads_root = true,
    .no_rates = true,
    .interval = "60s",
    .exclude = "loop* ram* zram* sr* fd*",
    .settings = SETTINGS,
    .settings_size = sizeof(struct drivestat_settings),
    .capabilities = DRIVE_IDENTITY_CAPABILITIES,
    .state_size = sizeof(struct drivestat),
    .open = open_drivestat,
    .sample = sample_drivestat,
    .close = close_drivestat,
};
