/* diskiostat: I/O for each whole drive, from /proc/diskstats, sysfs and storpool_initdisk. */
#include "base/subprocess.h"
#include "collectors/linux/block/diskstats.h"
#include "collectors/linux/block/storpool_disks.h"
#include "collectors/linux/linux.h"
#include "pipeline/point.h"

#define INITDISK "storpool_initdisk"
#define INITDISK_PATH "usr/sbin/" INITDISK
#define LISTING_IN_SNAPSHOT INITDISK ".list"
#define LISTING_LIMIT MIB
#define LISTING_DEADLINE (10 * SECOND)

/* The program reads every drive. It runs when one arrives, but only so often; and else rarely. */
#define MIN_LISTING_INTERVAL (10 * SECOND)
#define MAX_LISTING_INTERVAL (10 * MINUTE)

struct diskiostat_settings {
    struct strlist initdisk;
};

static const struct setting SETTINGS[] = {
    {SETTING(diskiostat_settings, initdisk, COMMAND_TYPE)},
    {0},
};

struct diskiostat {
    struct diskstats diskstats;
    struct buf listing;
    struct subprocess *lister;
    int64_t listed_at;
    bool listing_stale;
};

/* "true", "false", or NULL if sysfs does not say. */
static const char *ssd_tag(struct root *root, const char *directory)
{
    char *path = xformat("%s/queue/rotational", directory);
    struct buf text = {0};
    struct error unknown;
    uint64_t rotational = 0;
    const bool known = root_read(root, path, &text, &unknown) &&
                       span_to_u64(span_trim(buf_span(&text)), &rotational);

    buf_free(&text);
    free(path);
    if (!known)
        return NULL;
    return rotational != 0 ? "false" : "true";
}

static void name_drive(struct collector *collector, struct disk *device)
{
    const struct diskiostat *state = collector->state;
    const char *name = device->entry.name;
    struct buf ids = {0};

    device->entry.key.length = 0;
    if (!collector_selects(collector, name) ||
        volumes_name(&state->diskstats.volumes, name) != NULL)
        return;
    /* sysfs writes the "/" of a name such as cciss/c0d0 as "!". */
    char *directory = xformat("sys/block/%s", name);
    for (char *slash = directory + strlen("sys/block/"); (slash = strchr(slash, '/')) != NULL;)
        *slash = '!';
    if (root_has_directory(collector->root, directory)) {
        initdisk_add_ids(buf_span(&state->listing), name, &ids);
        const struct tag tags[] = {
            {"device", name},
            {"ssd", ssd_tag(collector->root, directory)},
            {"sp_id", buf_text(&ids)},
        };
        point_key(collector, &device->entry.key, "diskiostat", TAGS_OF_NODE, tags, COUNT_OF(tags));
    }
    buf_free(&ids);
    free(directory);
}

static void on_listed(const struct subprocess_result *result, void *owner)
{
    struct collector *collector = owner;
    struct diskiostat *state = collector->state;
    const struct diskiostat_settings *settings = collector->spec->settings;

    state->lister = NULL;
    if (result->ok) {
        status_clear(collector->status, "sp_id");
        root_copy(collector->root, LISTING_IN_SNAPSHOT, result->output);
        state->diskstats.renamed |= !span_equal(result->output, buf_span(&state->listing));
        state->listing.length = 0;
        buf_add_span(&state->listing, result->output);
    } else if (result->failure.code != ENOENT || settings->initdisk.count > 0) {
        status_alert(collector->status, "sp_id", "%s%s%.*s", result->failure.text,
                     result->errors.length > 0 ? ": " : "", SPAN_ARGS(result->errors));
    }
    if (collector->pending)
        collector_finish(collector, NULL);
}

static void start_listing(struct collector *collector, struct diskiostat *state)
{
    const struct diskiostat_settings *settings = collector->spec->settings;
    struct stat status;
    char *program = root_stat(collector->root, INITDISK_PATH, &status)
                        ? xformat("%s/" INITDISK_PATH, collector->root->path)
                        : xstrdup(INITDISK);
    char *const usual[] = {program, (char[]){"--list"}, NULL};

    state->listed_at = collector->tick.mono;
    state->listing_stale = false;
    state->lister = subprocess_start(&(struct subprocess_options){
        .argv = settings->initdisk.count > 0 ? settings->initdisk.items : usual,
        .deadline = LISTING_DEADLINE,
        .output_limit = LISTING_LIMIT,
        .on_done = on_listed,
        .owner = collector,
    });
    free(program);
}

static bool listing_is_due(const struct collector *collector, const struct diskiostat *state)
{
    const int64_t interval = state->listing_stale ? MIN_LISTING_INTERVAL : MAX_LISTING_INTERVAL;

    return !collector->root->replaying && state->lister == NULL &&
           (collector->tick.priming || collector->tick.mono - state->listed_at >= interval);
}

static enum sample_result sample_diskiostat(struct collector *collector, struct error *error)
{
    struct diskiostat *state = collector->state;

    state->diskstats.name_series = name_drive;
    if (volumes_refresh(&state->diskstats.volumes, collector->root))
        state->diskstats.renamed = true;
    if (collector->root->replaying)
        root_read(collector->root, LISTING_IN_SNAPSHOT, &state->listing, error);
    if (!diskstats_sample(&state->diskstats, collector, error))
        return SAMPLE_FAILED;
    state->listing_stale |= state->diskstats.arrived;
    if (!listing_is_due(collector, state))
        return SAMPLE_DONE;
    start_listing(collector, state);
    /*
     * The first listing is waited for, or each drive would begin with a series that lacks its id.
     */
    return collector->tick.priming ? SAMPLE_PENDING : SAMPLE_DONE;
}

static void close_diskiostat(struct collector *collector)
{
    struct diskiostat *state = collector->state;

    subprocess_cancel(state->lister);
    buf_free(&state->listing);
    diskstats_free(&state->diskstats, collector->root);
}

const struct collector_type DISKIOSTAT = {
    .name = "diskiostat",
    .reads_root = true,
    .interval = "1s",
    .exclude = "loop* ram* zram* sr* fd*",
    .settings = SETTINGS,
    .settings_size = sizeof(struct diskiostat_settings),
    .state_size = sizeof(struct diskiostat),
    .sample = sample_diskiostat,
    .close = close_diskiostat,
};
