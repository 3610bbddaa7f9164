/* diskiostat: I/O for each whole drive, from /proc/diskstats, sysfs and storpool_initdisk. */
#include "collectors/linux/block/diskstats.h"
#include "collectors/linux/block/storpool_disks.h"
#include "collectors/linux/linux.h"
#include "host/topology.h"
#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"device", "The kernel's name, such as sda"},
    {"ssd", "Either true or false"},
    {"sp_id", "The StorPool disks on it, joined by |. A journal has j before its id"},
    {"stacked", "Only where it is true: its I/O is counted again on the drives below it"},
    DRIVE_TAG_ROWS,
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"diskiostat", "The I/O of each whole drive",
     TAG_LIST, DISK_FIELDS},
    {0},
};
/* clang-format on */

/* A drive's slot or OSD can change while the drive stays. */
#define IDENTITY_INTERVAL MINUTE

/* How long all drives together may delay one sample when they are asked for a serial number. */
#define IDENTITY_WAIT (500 * MILLISECOND)

enum {
    OWN_TAG_COUNT = 4
};

struct diskiostat_settings {
    struct strlist initdisk;
    struct strlist identity_tags;
};

static const struct setting SETTINGS[] = {
    {SETTING(diskiostat_settings, initdisk, COMMAND_TYPE)},
    {SETTING(diskiostat_settings, identity_tags, LIST_TYPE), "", .words = DRIVE_TAG_KEYS},
    {0},
};

struct diskiostat {
    struct diskstats diskstats;
    struct storpool_disks storpool_disks;
    struct kernel_reader reader;
    struct drive_index index;
    bool index_is_current; /* it was read in this sample */
    int64_t identities_read_at;
    int64_t identity_deadline;
};

/* "true", "false", or NULL if sysfs does not say. */
static const char *ssd_tag(struct kernel_reader *reader, const char *directory)
{
    const double rotational = kernel_read_number(reader, "%s/queue/rotational", directory);

    if (isnan(rotational))
        return NULL;
    return rotational != 0 ? "false" : "true";
}

/* Sets those of the DRIVE_TAG_COUNT `tags` that identity_tags names. Returns how many. */
static size_t get_identity_tags(struct collector *collector, struct disk *device, struct tag *tags)
{
    const struct diskiostat_settings *settings = collector->spec->settings;
    struct diskiostat *state = collector->state;
    size_t count = 0;

    if (settings->identity_tags.count == 0)
        return 0;
    if (!state->index_is_current) {
        drive_index_refresh(&state->index, &state->reader);
        state->index_is_current = true;
        state->identity_deadline = clock_mono() + IDENTITY_WAIT;
    }
    if (device->identity == NULL)
        device->identity = xcalloc(1, sizeof *device->identity);
    drive_identity_read(device->identity, &state->reader, &state->index, device->entry.name);
    drive_identity_wait(device->identity, collector->root, state->identity_deadline);
    for (enum drive_tag tag = 0; tag < DRIVE_TAG_COUNT; tag++)
        if (strlist_has(&settings->identity_tags, DRIVE_TAG_KEYS[tag]))
            tags[count++] = (struct tag){DRIVE_TAG_KEYS[tag], device->identity->tags[tag]};
    return count;
}

static void set_drive_key(struct collector *collector, struct disk *device)
{
    struct diskiostat *state = collector->state;
    const char *name = device->entry.name;
    struct buf ids = {0};

    device->entry.key.text.length = 0;
    if (!collector_selects(collector, name) ||
        volumes_name(&state->diskstats.volumes, name) != NULL)
        return;
    char *directory = block_directory(name);
    if (root_has_directory(collector->root, directory)) {
        storpool_disks_add_ids(&state->storpool_disks, name, &ids);
        struct tag tags[OWN_TAG_COUNT + DRIVE_TAG_COUNT] = {
            {"device", name},
            {"ssd", ssd_tag(&state->reader, directory)},
            {"sp_id", buf_text(&ids)},
            {"stacked", block_is_stacked(name) ? "true" : NULL},
        };
        const size_t count =
            OWN_TAG_COUNT + get_identity_tags(collector, device, &tags[OWN_TAG_COUNT]);
        point_key(collector, &device->entry.key, "diskiostat", tags, count);
    }
    buf_free(&ids);
    free(directory);
}

static bool identities_are_due(const struct collector *collector)
{
    const struct diskiostat_settings *settings = collector->spec->settings;
    const struct diskiostat *state = collector->state;

    return settings->identity_tags.count > 0 &&
           (collector->root->replaying ||
            collector->tick.mono - state->identities_read_at >= IDENTITY_INTERVAL);
}

static void on_listed(struct collector *collector)
{
    if (collector->pending)
        collector_finish(collector, NULL);
}

static bool check_diskiostat(struct collector_spec *spec, struct error *error)
{
    const struct diskiostat_settings *settings = spec->settings;

    (void)error;
    if (strlist_has(&settings->identity_tags, DRIVE_TAG_KEYS[DRIVE_OSD]))
        spec->capabilities = DRIVE_IDENTITY_CAPABILITIES;
    return true;
}

static bool open_diskiostat(struct collector *collector, struct error *error)
{
    const struct diskiostat_settings *settings = collector->spec->settings;
    struct diskiostat *state = collector->state;

    (void)error;
    state->diskstats.set_key = set_drive_key;
    state->storpool_disks = (struct storpool_disks){collector, &settings->initdisk, on_listed};
    return true;
}

static enum sample_result sample_diskiostat(struct collector *collector, struct error *error)
{
    struct diskiostat *state = collector->state;
    struct diskstats *diskstats = &state->diskstats;

    storpool_disks_replay(&state->storpool_disks);
    diskstats->keys_stale |= volumes_refresh(&diskstats->volumes, collector->root);
    diskstats->keys_stale |= state->storpool_disks.changed;
    state->storpool_disks.changed = false;
    if (identities_are_due(collector)) {
        diskstats->keys_stale = true;
        state->identities_read_at = collector->tick.mono;
    }

    /* sysfs is read only when keys are set, so the note about it stands until all are set again. */
    const bool sets_all_keys = diskstats->keys_stale;
    state->index_is_current = false;
    kernel_reader_begin(&state->reader, collector->root, collector->status);
    if (!diskstats_sample(diskstats, collector, error))
        return SAMPLE_FAILED;
    if (sets_all_keys)
        kernel_reader_end(&state->reader);
    drive_index_free(&state->index);
    if (storpool_disks_update(&state->storpool_disks, diskstats->has_new_device))
        return SAMPLE_PENDING;
    return SAMPLE_DONE;
}

static void close_diskiostat(struct collector *collector)
{
    struct diskiostat *state = collector->state;

    storpool_disks_free(&state->storpool_disks);
    diskstats_free(&state->diskstats, collector->root);
    kernel_reader_free(&state->reader);
}

const struct collector_type DISKIOSTAT = {
    .name = "diskiostat",
    .measurements = MEASUREMENTS,
    .reads_root = true,
    .interval = "1s",
    .exclude = "loop* ram* zram* sr* fd*",
    .settings = SETTINGS,
    .settings_size = sizeof(struct diskiostat_settings),
    .check = check_diskiostat,
    .state_size = sizeof(struct diskiostat),
    .open = open_diskiostat,
    .sample = sample_diskiostat,
    .close = close_diskiostat,
};
