#include "collectors/linux/block/storpool_disks.h"

#include <ctype.h>

#include "base/process/subprocess.h"

#define INITDISK "storpool_initdisk"
#define INITDISK_PATH "usr/sbin/" INITDISK
#define LISTING_IN_SNAPSHOT INITDISK ".list"
#define LISTING_LIMIT MIB
#define LISTING_DEADLINE (10 * SECOND)
#define NOTE_TOPIC "sp_id"

/* The program reads every drive, so it runs rarely, and soon only after a drive has appeared. */
#define MIN_LISTING_INTERVAL (10 * SECOND)
#define MAX_LISTING_INTERVAL (10 * MINUTE)

static void set_listing(struct storpool_disks *disks, struct span listing)
{
    disks->changed |= !span_equal(listing, buf_span(&disks->listing));
    disks->listing.length = 0;
    buf_add_span(&disks->listing, listing);
}

static void on_done(const struct subprocess_result *result, void *owner)
{
    struct storpool_disks *disks = owner;
    struct collector *collector = disks->collector;
    struct error error;

    disks->run = NULL;
    if (result->ok) {
        status_clear(collector->status, NOTE_TOPIC);
        root_copy(collector->root, LISTING_IN_SNAPSHOT, result->output);
        set_listing(disks, result->output);
    } else if (result->failure.code != ENOENT || disks->command->count > 0) {
        subprocess_describe(result, &error);
        status_alert(collector->status, NOTE_TOPIC, "%s", error.text);
    }
    disks->on_listed(collector);
}

static void start_run(struct storpool_disks *disks)
{
    struct root *root = disks->collector->root;
    struct stat status;
    char *program = root_stat(root, INITDISK_PATH, &status) ? root_path(root, INITDISK_PATH)
                                                            : xstrdup(INITDISK);
    char *const default_command[] = {program, (char[]){"--list"}, NULL};

    disks->started = true;
    disks->started_at = disks->collector->tick.mono;
    disks->has_new_drive = false;
    disks->run = subprocess_start(&(struct subprocess_options){
        .argv = disks->command->count > 0 ? disks->command->items : default_command,
        .deadline = LISTING_DEADLINE,
        .output_limit = LISTING_LIMIT,
        .on_done = on_done,
        .owner = disks,
    });
    free(program);
}

void storpool_disks_replay(struct storpool_disks *disks)
{
    struct buf listing = {0};

    if (!disks->collector->root->replaying)
        return;
    root_read(disks->collector->root, LISTING_IN_SNAPSHOT, &listing, NULL);
    set_listing(disks, buf_span(&listing));
    buf_free(&listing);
}

bool storpool_disks_update(struct storpool_disks *disks, bool has_new_drive)
{
    const bool is_first = !disks->started;

    if (disks->collector->root->replaying)
        return false;
    disks->has_new_drive |= has_new_drive;
    const int64_t interval = disks->has_new_drive ? MIN_LISTING_INTERVAL : MAX_LISTING_INTERVAL;
    if (is_first ||
        (disks->run == NULL && disks->collector->tick.mono - disks->started_at >= interval))
        start_run(disks);
    return is_first;
}

/* sdc has sdc1; nvme0n1, which ends in a digit, has nvme0n1p1 but not nvme0n11. */
static bool is_on_drive(struct span device, const char *drive)
{
    uint64_t partition = 0;

    if (!span_strip_prefix(&device, "/dev/") || !span_strip_prefix(&device, drive))
        return false;
    if (device.length == 0)
        return true;
    return (!isdigit((unsigned char)device.data[-1]) || span_strip_prefix(&device, "p")) &&
           span_to_u64(device, &partition);
}

/*
 * A line is "DEVICE, diskId N, version V, ..." and ends in flags, one of which may be
 * "journal ...".
 */
static void add_id(struct span columns, struct buf *out)
{
    struct span id = {0};
    bool journal = false;
    uint64_t number = 0;

    for (struct span column, word; span_next(&columns, ',', &column);) {
        span_next_word(&column, &word);
        if (span_is(word, "diskId"))
            id = span_trim(column);
        journal = journal || span_is(word, "journal");
    }
    if (span_to_u64(id, &number))
        buf_format(out, "%s%s%.*s", out->length > 0 ? "|" : "", journal ? "j" : "", SPAN_ARGS(id));
}

void storpool_disks_add_ids(const struct storpool_disks *disks, const char *drive, struct buf *out)
{
    struct span listing = buf_span(&disks->listing);

    for (struct span line, device; span_next(&listing, '\n', &line);)
        if (span_next(&line, ',', &device) && is_on_drive(span_trim(device), drive))
            add_id(line, out);
}

void storpool_disks_free(struct storpool_disks *disks)
{
    subprocess_cancel(disks->run);
    buf_free(&disks->listing);
}
