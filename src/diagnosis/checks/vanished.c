/* Which drive has which name, and drives that were in use when the kernel stopped listing them. */
#include "diagnosis/checks/checks.h"

/* A restart of the agent leaves a shorter gap than this. */
#define MIN_ABSENCE (20 * SECOND)

enum {
    MIN_MISSED_POINTS = 3
};

/* A drive that worked this shortly before it went was not taken out of service first. */
#define IN_USE_TIME (10 * SECOND)

/* After a reboot, drivestat gets so long to say which drive has which name. */
#define NAMING_TIME (3 * MINUTE)

/* Other devices, such as rbd, nbd and md, come and go in normal operation. */
static const char *const DRIVE_NAMES[] = {"sd", "nvme", "vd", "xvd", "hd", "mmcblk", "pmem"};

static const struct sign_type VANISHED = {
    CHECK_UNRESPONSIVE,
    "vanished",
    SIGN_STUBBORN,
    SEVERITY_CRITICAL,
    "Unless it was removed on purpose, see the kernel's log, and check its slot and cable.",
    TICK};

void drive_take(struct diagnosis_engine *engine, struct point_series *series,
                const struct point_values *values)
{
    if (series->last == 0)
        series->serial = series_tag(series, "serial");
    struct device *drive = device_identify(engine, series, values->line->timestamp);

    if (drive->health_key == NULL || strcmp(drive->health_key, series->key) != 0) {
        replace_text(&drive->health_key, series->key);
        device_describe(drive, series);
    }
}

static bool has_drive_name(const struct device *device)
{
    for (size_t i = 0; i < COUNT_OF(DRIVE_NAMES); i++)
        if (strncmp(device->subject.name, DRIVE_NAMES[i], strlen(DRIVE_NAMES[i])) == 0)
            return device->kind == DEVICE_DRIVE;
    return false;
}

/* With no topology, an idle drive may be anything. */
static bool was_in_use(struct diagnosis_engine *engine, const struct device *drive)
{
    struct device_name *name = device_name_get(engine, drive->subject.name);
    struct name_list above = {0};
    bool is_used = source_named(engine, "topology")->last == 0 ||
                   drive->io.last - drive->io.last_active <= IN_USE_TIME;

    stack_walk(engine, name, STACK_UP, drive->io.last, &above);
    for (size_t i = 0; i < above.count; i++)
        is_used = is_used || !stack_is_partition(above.items[i], name);
    free(above.items);
    return is_used;
}

/* When a new drive took its slot, or where slots are not known, its name; or 0. */
static int64_t time_of_replacement(const struct diagnosis_engine *engine, const struct device *gone,
                                   int64_t since)
{
    char *const *identity = gone->subject.identity;

    for (size_t i = 0; i < engine->device_count; i++) {
        const struct device *other = engine->devices[i];
        char *const *others = other->subject.identity;
        if (other != gone && other->faults.first_seen > MAX(since, engine->first + NAMING_TIME) &&
            (identity[IDENTITY_SLOT] != NULL
                 ? is_same(identity[IDENTITY_SLOT], others[IDENTITY_SLOT]) &&
                       (identity[IDENTITY_ENCLOSURE] == NULL ||
                        is_same(identity[IDENTITY_ENCLOSURE], others[IDENTITY_ENCLOSURE]))
                 : is_same(gone->subject.name, other->subject.name)))
            return other->faults.first_seen;
    }
    return 0;
}

static void follow_absence(struct diagnosis_engine *engine, struct device *drive, int64_t newest)
{
    const struct sign *sign = sign_find(&drive->subject, &VANISHED);
    /* Its old name may be another drive's now. */
    const bool is_back = drive->io.last >= newest && drive->io.last > drive->faults.removed &&
                         (drive->subject.identity[IDENTITY_SERIAL] == NULL || sign == NULL ||
                          drive->confirmed > sign->began);

    if (is_back) {
        drive->faults.is_gone = false;
        sign_clear(engine, &drive->subject, &VANISHED, engine->now);
    } else if (sign != NULL && time_of_replacement(engine, drive, sign->began) != 0) {
        sign_clear(engine, &drive->subject, &VANISHED, engine->now);
    }
}

void vanished_tick(struct diagnosis_engine *engine)
{
    const struct point_source *listing = source_named(engine, "diskiostat");
    const struct point_source *naming = source_named(engine, "drivestat");
    const int64_t absence = MAX(MIN_ABSENCE, MIN_MISSED_POINTS * MIN(listing->period, DAY));
    const bool has_names = naming->last == 0 || naming->last >= engine->running_since ||
                           engine->now - engine->running_since > NAMING_TIME;

    for (size_t i = 0; i < engine->device_count; i++) {
        struct device *drive = engine->devices[i];
        const int64_t last = drive->io.last;
        if (drive->faults.is_gone) {
            follow_absence(engine, drive, listing->last);
            continue;
        }
        if (last == 0 || last >= listing->last || !has_drive_name(drive))
            continue;
        /* A drive that drivestat still sees was only taken out of diskiostat's settings. */
        const bool is_missing = has_names && drive->confirmed <= last + MIN_ABSENCE / 2 &&
                                listing->last - MAX(last, engine->running_since) >= absence;
        if (!is_missing && drive->faults.removed + SECOND < last)
            continue;
        drive->faults.is_gone = true;
        if (was_in_use(engine, drive))
            sign_say(sign_raise(engine, &drive->subject, &VANISHED,
                                last + MIN(listing->period, TICK), engine->now - 1),
                     "the drive has vanished: the kernel no longer lists it");
    }
}
