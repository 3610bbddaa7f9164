#include "collectors/linux/block/smart_drive.h"

#include "base/clock.h"
#include "collectors/linux/block/scsi_errors.h"
#include "collectors/linux/block/scsi_power.h"

#define REPORT_LIMIT (4 * MIB)
#define ERRORS_TOPIC "io_errors"

static void replace_text(char **text, const char *value)
{
    free(*text);
    *text = value != NULL && value[0] != '\0' ? xstrdup(value) : NULL;
}

/* smartctl names a SCSI drive by its vendor and product, and a SATA drive by its model alone. */
static void add_scsi_vendor(struct drive_identity *identity, struct span vendor)
{
    char *product = identity->tags[DRIVE_MODEL];

    if (product == NULL || vendor.length == 0 || span_is(vendor, "ATA"))
        return;
    identity->tags[DRIVE_MODEL] = xformat("%.*s %s", SPAN_ARGS(vendor), product);
    free(product);
}

void smart_drive_update(struct smart_drive *drive, const json_t *scanned)
{
    static const struct drive_index NO_INDEX;
    struct kernel_reader *reader = drive->runner->reader;
    struct drive_identity *identity = &drive->kernel_identity;
    const char *serial = identity->tags[DRIVE_SERIAL];
    char *serial_before = xstrdup(serial != NULL ? serial : "");
    const char *type = json_get_text(scanned, "type");
    struct span vendor;

    drive_identity_read(identity, reader, &NO_INDEX, drive->entry.name);
    kernel_read_text(reader, &vendor, "sys/block/%s/device/vendor", drive->entry.name);
    add_scsi_vendor(identity, vendor);
    /*
     * The scan opens no drive, so it calls a SATA drive "scsi". smartctl would find the true type
     * with a command that can spin the drive up; the kernel knows it already.
     */
    if (strcmp(type, "scsi") == 0 && span_is(vendor, "ATA"))
        type = "sat";
    replace_text(&drive->type, type);
    replace_text(&drive->path, json_get_text(scanned, "name"));

    /* Another drive has taken the name. */
    if (identity->tags[DRIVE_SERIAL] != NULL &&
        strcmp(identity->tags[DRIVE_SERIAL], serial_before) != 0) {
        replace_text(&drive->model, NULL);
        replace_text(&drive->serial, NULL);
        replace_text(&drive->unit_id, NULL);
    }
    free(serial_before);
}

bool smart_drive_is_suspended(const struct smart_drive *drive)
{
    struct kernel_reader *reader = drive->runner->reader;
    struct span status;

    return kernel_read_text(reader, &status, "sys/block/%s/device/power/runtime_status",
                            drive->entry.name) &&
           span_is(status, "suspended");
}

static void set_failure(struct smart_drive *drive, const struct subprocess_result *result,
                        const json_t *report)
{
    const char *message = smart_report_error(report);
    struct error error;

    if (message != NULL)
        error_set(&error, 0, "%s", message);
    else if (!result->ok)
        subprocess_describe(result, &error);
    else
        error_set(&error, 0, "smartctl printed no report in JSON; version 7.0 or later is needed");
    const bool is_denied = strstr(error.text, "Permission denied") != NULL ||
                           strstr(error.text, "not permitted") != NULL;
    drive->result = is_denied || result->failure.code != 0 ? SMART_NOT_RUN : SMART_FAILED;
    drive->problem =
        xformat("%s%s", error.text,
                is_denied ? "; run as root, or install the drop-in smartstat.conf" : "");
}

static void note_uncounted(const struct smart_drive *drive, const struct error *error)
{
    status_info(drive->runner->reader->status, ERRORS_TOPIC,
                "%s, so io_errors of drivestat includes the commands of smartctl", error->text);
}

static void end_run(struct smart_drive *drive)
{
    struct error error;

    drive->is_running = false;
    if (!scsi_errors_resume(drive->runner->reader, drive->entry.name, &error))
        note_uncounted(drive, &error);
}

/* The exit status is ignored. It is a bit mask, and is not 0 for a drive that has had an error. */
static void on_exit_of_smartctl(const struct subprocess_result *result, void *owner)
{
    struct smart_drive *drive = owner;
    json_t *report = smart_report_parse(result->output);
    const char *model = smart_report_model(report);
    const char *serial = json_get_string(report, "serial_number");

    drive->run = NULL;
    drive->health = smart_report_health(report);
    replace_text(&drive->problem, NULL);
    if (model != NULL || serial != NULL) {
        replace_text(&drive->model, model);
        replace_text(&drive->serial, serial);
        free(drive->unit_id);
        drive->unit_id = smart_report_unit_id(report);
    }
    /* A drive can give its identity and then fail to give its SMART data. */
    if (!isnan(drive->health.healthy) ||
        ((model != NULL || serial != NULL) && smart_report_error(report) == NULL)) {
        drive->result = SMART_ANSWERED;
    } else if (smart_report_is_standby(report)) {
        drive->result = SMART_STANDBY;
    } else {
        set_failure(drive, result, report);
    }
    json_decref(report);
    end_run(drive);
    drive->runner->on_done(drive);
}

static void add_words(struct strlist *argv, const char *text)
{
    for (struct span rest = span_of(text), word; span_next_word(&rest, &word);)
        strlist_add_span(argv, word);
}

static void run_smartctl(struct smart_drive *drive)
{
    const struct strlist *smartctl = drive->runner->smartctl;
    const bool is_nvme = strcmp(drive->type, "nvme") == 0;
    struct strlist argv = {0};

    for (size_t i = 0; i < smartctl->count; i++)
        strlist_add(&argv, smartctl->items[i]);
    add_words(&argv, "-j -i -H -A -l selftest -n standby");
    if (is_nvme)
        add_words(&argv, "--json=o"); /* adds the text, which has values that the JSON lacks */
    /* SCSI counts errors and bytes in the first of these logs, and ATA in the second. */
    if (!is_nvme && strcmp(drive->type, "sat") != 0)
        add_words(&argv, "-l error");
    if (!is_nvme && strcmp(drive->type, "scsi") != 0)
        add_words(&argv, "-l devstat");
    strlist_add(&argv, "-d");
    strlist_add(&argv, drive->type);
    strlist_add(&argv, drive->path);

    drive->run = subprocess_start(&(struct subprocess_options){
        .argv = argv.items,
        .deadline = drive->runner->timeout,
        .output_limit = REPORT_LIMIT,
        .wait_for_exit = true,
        .on_done = on_exit_of_smartctl,
        .owner = drive,
    });
    strlist_free(&argv);
}

static void on_power_state(struct blocking_call *call, void *job)
{
    struct smart_drive *drive = CONTAINER_OF(call, struct smart_drive, power_check);

    if (job != NULL && !scsi_power_take_is_asleep(job)) {
        run_smartctl(drive);
        return;
    }
    drive->result = job != NULL ? SMART_STANDBY : SMART_FAILED;
    replace_text(&drive->problem, job != NULL ? NULL : "it has not told whether it is spun down");
    end_run(drive);
    drive->runner->on_done(drive);
}

/* A check that is still stuck is awaited again. False if the drive gets none. */
static bool start_power_check(struct smart_drive *drive)
{
    if (strcmp(drive->type, "scsi") != 0)
        return false;
    char *path = root_path(drive->runner->reader->root, drive->path + 1);
    const bool is_started =
        blocking_call_is_stuck(&drive->power_check) || scsi_power_start(&drive->power_check, path);

    free(path);
    return is_started;
}

void smart_drive_start(struct smart_drive *drive)
{
    const struct smart_runner *runner = drive->runner;
    struct error error;

    drive->result = SMART_NONE;
    drive->is_running = true;
    drive->started_at = clock_mono();
    if (!scsi_errors_pause(runner->reader, drive->entry.name, runner->timeout, &error))
        note_uncounted(drive, &error);
    if (start_power_check(drive))
        blocking_call_await(&drive->power_check, runner->timeout, on_power_state);
    else
        run_smartctl(drive);
}

static bool are_different(const char *one, const char *other)
{
    return one != NULL && other != NULL && strcmp(one, other) != 0;
}

/* Two readings of one drive's hours, in one sample, can differ by one. */
static bool have_different_health(const struct smart_drive *one, const struct smart_drive *other)
{
    return one->serial != NULL && other->serial != NULL &&
           (fabs(one->health.healthy - other->health.healthy) > 0 ||
            fabs(one->health.power_on_hours - other->health.power_on_hours) > 1);
}

bool smart_drive_is_same(const struct smart_drive *one, const struct smart_drive *other)
{
    const char *serial = smart_drive_serial(one);
    const char *other_serial = smart_drive_serial(other);

    if (one == other || serial == NULL || other_serial == NULL || strcmp(serial, other_serial) != 0)
        return false;
    return !drive_serial_is_blank(serial) &&
           !are_different(smart_drive_model(one), smart_drive_model(other)) &&
           !are_different(one->unit_id, other->unit_id) &&
           !are_different(one->kernel_identity.tags[DRIVE_WWN],
                          other->kernel_identity.tags[DRIVE_WWN]) &&
           !have_different_health(one, other);
}

const char *smart_drive_model(const struct smart_drive *drive)
{
    return drive->model != NULL ? drive->model : drive->kernel_identity.tags[DRIVE_MODEL];
}

const char *smart_drive_serial(const struct smart_drive *drive)
{
    return drive->serial != NULL ? drive->serial : drive->kernel_identity.tags[DRIVE_SERIAL];
}

void smart_drive_free(struct smart_drive *drive)
{
    subprocess_cancel(drive->run);
    blocking_call_abandon(&drive->power_check);
    if (drive->is_running)
        end_run(drive);
    drive_identity_free(&drive->kernel_identity);
    free(drive->path);
    free(drive->type);
    free(drive->model);
    free(drive->serial);
    free(drive->unit_id);
    free(drive->problem);
}
