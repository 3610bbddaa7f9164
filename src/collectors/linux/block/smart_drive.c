#include "collectors/linux/block/smart_drive.h"

#include "base/clock.h"

#define REPORT_LIMIT (4 * MIB)

static void replace_text(char **text, const char *value)
{
    free(*text);
    *text = value != NULL && value[0] != '\0' ? xstrdup(value) : NULL;
}

/* The drives of a RAID controller share a path, and differ in a type such as "megaraid,3". */
char *smart_drive_name(const json_t *scanned)
{
    struct span path = span_of(json_get_text(scanned, "name"));
    const char *type = json_get_text(scanned, "type");

    if (path.length == 0 || path.data[0] != '/' || type[0] == '\0')
        return NULL;
    span_strip_prefix(&path, "/dev/");
    if (strchr(type, ',') != NULL)
        return xformat("%.*s:%s", SPAN_ARGS(path), type);
    return xstrndup(path.data, path.length);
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

void smart_drive_update(struct smart_drive *drive, const json_t *scanned,
                        struct kernel_reader *reader)
{
    static const struct drive_index NO_INDEX;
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
    }
    free(serial_before);
}

bool smart_drive_is_suspended(const struct smart_drive *drive, struct kernel_reader *reader)
{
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

/* The exit status is ignored. It is a bit mask, and is not 0 for a drive that has had an error. */
static void on_exit_of_smartctl(const struct subprocess_result *result, void *owner)
{
    struct smart_drive *drive = owner;
    json_error_t syntax;
    json_t *report = json_parse_span(result->output, 0, &syntax);
    const char *model = smart_report_model(report);
    const char *serial = json_get_string(report, "serial_number");

    drive->run = NULL;
    drive->health = smart_report_health(report);
    replace_text(&drive->problem, NULL);
    if (model != NULL || serial != NULL) {
        replace_text(&drive->model, model);
        replace_text(&drive->serial, serial);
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
    drive->on_done(drive);
}

static void add_words(struct strlist *argv, const char *text)
{
    for (struct span rest = span_of(text), word; span_next_word(&rest, &word);)
        strlist_add_span(argv, word);
}

void smart_drive_start(struct smart_drive *drive, const struct strlist *smartctl, int64_t timeout,
                       void (*on_done)(struct smart_drive *drive))
{
    const bool is_nvme = strcmp(drive->type, "nvme") == 0;
    struct strlist argv = {0};

    for (size_t i = 0; i < smartctl->count; i++)
        strlist_add(&argv, smartctl->items[i]);
    add_words(&argv, "-j -i -H -A -n standby");
    /* SCSI counts errors and bytes in the first of these logs, and ATA in the second. */
    if (!is_nvme && strcmp(drive->type, "sat") != 0)
        add_words(&argv, "-l error");
    if (!is_nvme && strcmp(drive->type, "scsi") != 0)
        add_words(&argv, "-l devstat");
    strlist_add(&argv, "-d");
    strlist_add(&argv, drive->type);
    strlist_add(&argv, drive->path);

    drive->on_done = on_done;
    drive->result = SMART_NONE;
    drive->started_at = clock_mono();
    drive->run = subprocess_start(&(struct subprocess_options){
        .argv = argv.items,
        .deadline = timeout,
        .output_limit = REPORT_LIMIT,
        .wait_for_exit = true,
        .on_done = on_exit_of_smartctl,
        .owner = drive,
    });
    strlist_free(&argv);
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
    drive_identity_free(&drive->kernel_identity);
    free(drive->path);
    free(drive->type);
    free(drive->model);
    free(drive->serial);
    free(drive->problem);
}
