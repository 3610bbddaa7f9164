/* What the kernel has said of a device, and the requests that it has seen fail. */
#include "diagnosis/checks/checks.h"

/* A drive that comes or goes loses its link and its last commands, which is then no news. */
#define HOTPLUG_TIME MINUTE

/* What lies on a device fails its requests within this time of it. */
#define TOGETHER (25 * SECOND)

#define CHECK_CABLE "Check the drive with smartctl, and its cable, its slot and its firmware."

const char *const EVENT_FIELDS[] = {"count", NULL};

// clang-format off
static const struct event_kind {
    struct sign_type sign; /* its name is the kind */
    const char *text;
    bool is_of_hotplug;
} KINDS[] = {
    {{CHECK_ERRORS, "medium_error", SIGN_DAMAGE, SEVERITY_CRITICAL, REPLACE_DRIVE}, "medium errors"},
    {{CHECK_ERRORS, "io_error", SIGN_DAMAGE, SEVERITY_CRITICAL,
      "Check the device, and that its data has another copy."}, "I/O errors"},
    {{CHECK_ERRORS, "timeout", SIGN_EVENT, SEVERITY_WARNING, CHECK_CABLE}, "timeouts"},
    {{CHECK_ERRORS, "reset", SIGN_EVENT, SEVERITY_WARNING, CHECK_CABLE}, "resets", true},
    {{CHECK_ERRORS, "link", SIGN_EVENT, SEVERITY_WARNING, CHECK_CABLE}, "faults of the link", true},
    {{CHECK_ERRORS, "offline", SIGN_EVENT, SEVERITY_WARNING, CHECK_CABLE},
     "times that it was taken offline", true},
    {{CHECK_ERRORS, "fs_error", SIGN_DAMAGE, SEVERITY_CRITICAL, "Check the file system."},
     "file system errors"},
    {{CHECK_ERRORS, "raid_failure", SIGN_EVENT, SEVERITY_WARNING,
      "Replace the member that has failed."}, "failures in an array"},
    {{CHECK_ERRORS, "path_failure", SIGN_EVENT, SEVERITY_WARNING,
      "Check the cables, the HBA and the switch port of that path."}, "failures of a path"},
    {{CHECK_ERRORS, "machine_check", SIGN_EVENT, SEVERITY_WARNING,
      "See the log of the node's management controller."}, "machine checks"},
    {{CHECK_NFS, "nfs_timeout", SIGN_EVENT, SEVERITY_WARNING,
      "Check the NFS server and the network to it."}, "times that an NFS server did not answer"},
    {{CHECK_UNRESPONSIVE, "hung_task", SIGN_EVENT, SEVERITY_WARNING,
      "The kernel's log shows what the task waited for."}, "hung tasks"},
    {{CHECK_MEMORY, "oom_kill", SIGN_EVENT, SEVERITY_WARNING, ""}, "OOM kills"},
    {{CHECK_PCIE, "pcie_error", SIGN_EVENT, SEVERITY_WARNING,
      "Reseat the device, and check its riser and cable."}, "PCIe errors"},
};
// clang-format on

static const struct sign_type SHUT_DOWN = {
    CHECK_UNRESPONSIVE,
    "fs_shutdown",
    SIGN_STUBBORN,
    SEVERITY_CRITICAL,
    "Unmount it, deal with the cause, check it, and mount it again.",
    1};

static const struct sign_type FAILURES = {CHECK_ERRORS, "requests", SIGN_DAMAGE, SEVERITY_CRITICAL,
                                          "Check the device, and that its data has another copy."};

static void quote(struct sign *sign, const struct line *line)
{
    struct span fields = line->fields;

    for (struct field field; sign != NULL && line_next_field(&fields, &field);) {
        if (field.type != FIELD_STRING || !span_is(field.name, "message"))
            continue;
        struct buf text = {0};
        buf_add_text(&text, "the kernel said \"");
        line_add_unquoted(&text, field.value);
        buf_add_char(&text, '"');
        replace_text(&sign->detail, buf_text(&text));
        buf_free(&text);
    }
}

/* It is of the mounts on the device, or on the partition that the kernel names. */
static void note_shutdown(struct diagnosis_engine *engine, const struct point_series *series,
                          struct subject *device, const struct line *line)
{
    char *partition = series_tag(series, "partition");
    struct device_name *name =
        partition != NULL ? device_name_get(engine, partition) : series->name;
    bool has_mount = false;

    for (const struct stack_edge *edge = name != NULL ? name->upwards : NULL; edge != NULL;
         edge = edge->next_upwards) {
        if (edge->upper->text[0] != '/' || edge->withdrawn != 0)
            continue;
        struct sign *sign =
            sign_raise(engine, subject_get(engine, SUBJECT_MOUNT, edge->upper->text), &SHUT_DOWN,
                       line->timestamp, line->timestamp);
        sign_say(sign, "the file system on %s has shut down", name->text);
        quote(sign, line);
        has_mount = true;
    }
    if (!has_mount) {
        const struct sign_type event = {CHECK_ERRORS, SHUT_DOWN.name, SIGN_DAMAGE,
                                        SEVERITY_CRITICAL, SHUT_DOWN.advice};
        struct sign *sign = sign_raise(engine, device, &event, line->timestamp, line->timestamp);
        sign_say(sign, "a file system on it has shut down");
        quote(sign, line);
    }
    free(partition);
}

void shutdown_clear(const struct diagnosis_engine *engine, const struct subject *mount,
                    int64_t time)
{
    sign_clear(engine, mount, &SHUT_DOWN, time);
}

/* A boot resets each drive too, while it has no points. */
static bool is_hotplugged(const struct diagnosis_engine *engine, const struct device *device,
                          int64_t time)
{
    if (device == NULL)
        return true;
    const int64_t plugged = MAX(device->faults.added, device->faults.removed);
    const bool is_unlisted = device->io.last > 0
                                 ? time - device->io.last > TOGETHER + device->io.period
                                 : source_named(engine, "diskiostat")->last > 0 ||
                                       time - engine->running_since < HOTPLUG_TIME;

    return is_unlisted || (plugged > 0 && time - plugged < HOTPLUG_TIME);
}

/* Probing an image that is shorter than it says fails, and its file has a drive of its own. */
static bool is_image(const struct device *device)
{
    return device != NULL && device->io.last == 0 && strncmp(device->subject.name, "loop", 4) == 0;
}

void event_take(struct diagnosis_engine *engine, struct point_series *series,
                const struct point_values *values)
{
    const int64_t time = values->line->timestamp;
    char *kind = series_tag(series, "kind");
    char *serial = series_tag(series, "serial");
    struct device *device = device_of_series(engine, series);
    const struct span name = span_of(kind != NULL ? kind : "");

    if (device != NULL && serial != NULL && span_is(name, "added")) {
        replace_text(&series->serial, serial);
        device = device_identify(engine, series, time);
    }
    if (device != NULL && serial != NULL)
        device = device_by_serial(engine, serial, series->name);
    struct subject *subject = device != NULL ? &device->subject : subject_host(engine);

    subject->seen = MAX(subject->seen, time);
    if (device != NULL && span_is(name, "added"))
        device->faults.added = time;
    if (device != NULL && span_is(name, "removed"))
        device->faults.removed = time;
    if (device != NULL && span_is(name, "path_failure"))
        device->faults.path_failed = time;
    if (span_is(name, SHUT_DOWN.name))
        note_shutdown(engine, series, subject, values->line);
    for (const struct event_kind *row = KINDS; row < KINDS + COUNT_OF(KINDS); row++) {
        if (!span_is(name, row->sign.name) || is_image(device) ||
            (row->is_of_hotplug && is_hotplugged(engine, device, time)))
            continue;
        struct sign *sign = sign_raise(engine, subject, &row->sign, time, time);
        if (sign == NULL)
            continue;
        engine_has_checked(engine, row->sign.check);
        sign->count += fmax(values->slots[0], 1);
        sign_say(sign, "%s: %.0f", row->text, sign->count);
        quote(sign, values->line);
    }
    free(serial);
    free(kind);
}

static bool has_failed_too(const struct diagnosis_engine *engine, const struct device *lower,
                           const struct device *upper)
{
    (void)engine;
    return lower->faults.is_gone ||
           (lower->faults.failed_at > 0 && lower->faults.path_failed == 0 &&
            upper->faults.failed_at - lower->faults.failed_at < TOGETHER);
}

/* What fails on one path is tried again on another, so it is no damage. */
static void excuse_path(const struct device *path)
{
    const struct open_finding *finding = subject_finding(&path->subject, CHECK_ERRORS);

    for (struct sign *sign = finding != NULL ? finding->signs : NULL; sign != NULL;
         sign = sign->next) {
        if (strcmp(sign->name, FAILURES.name) != 0 && strcmp(sign->name, "io_error") != 0)
            continue;
        sign->kind = SIGN_EVENT;
        sign->severity = SEVERITY_WARNING;
        replace_text(&sign->advice, "");
    }
}

static void report_failures(struct diagnosis_engine *engine, struct device *device)
{
    struct device_faults *faults = &device->faults;
    struct sign *sign =
        stack_any_below(engine, device, has_failed_too)
            ? NULL
            : sign_raise(engine, &device->subject, &FAILURES, faults->failed_at, faults->failed_at);
    if (sign != NULL) {
        sign->count += faults->failed;
        sign->reference = MAX(sign->reference, faults->failed_share);
        sign_say(sign, "it has failed %.0f of its requests, and at worst %.3g%% of them",
                 sign->count, 100 * sign->reference);
    }
    faults->failed = 0;
}

void failures_tick(struct diagnosis_engine *engine, struct device *device)
{
    if (device->faults.failed > 0)
        report_failures(engine, device);
    if (device->faults.path_failed > 0 && engine->now - device->faults.path_failed < MINUTE)
        excuse_path(device);
}
