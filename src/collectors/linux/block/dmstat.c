/*
 * dmstat: the state of device-mapper's thin pools, multipath devices and RAID volumes.
 *
 * Only a device's status tells its target type. Most devices have a type with nothing to report,
 * so those are asked again only now and then. Any request can block, and each is awaited only
 * briefly before the next is sent. A snapshot holds the replies as `dmsetup status` prints them.
 */
#include "collectors/linux/block/dm_control.h"
#include "collectors/linux/block/dm_status.h"
#include "collectors/linux/linux.h"
#include "host/kernel_reader.h"
#include "pipeline/instance_table.h"
#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"volume", "Its name in /dev/mapper"},
    {"target", "thin-pool, multipath, raid or mirror; none if it has never answered"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"data_percent", SHARE, "A thin pool's data space that is in use"},
    {"metadata_percent", SHARE, "A thin pool's metadata space that is in use"},
    {"failed", FLAG,
     "1 if a thin pool is out of data space, read-only or failed, or needs a check"},
    {"paths", HOW_MANY, "The paths of a multipath device"},
    {"paths_up", HOW_MANY, "Those that have not failed", LOWER_IS_WORSE},
    {"disks", HOW_MANY, "The members of a RAID volume or mirror"},
    {"degraded", HOW_MANY, "Those that have failed, are missing or are being rebuilt"},
    {"sync_percent", SHARE, "How much of it is in sync"},
    {"mismatches", GAUGE(NONE), "Sectors that differed in its last check"},
    {"unresponsive", FLAG, "1 if the kernel has not given the status within 2 s"},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"dmstat", "The state of thin pools, multipath devices and LVM RAID volumes",
     TAG_LIST, FIELD_LIST},
    {0},
};
/* clang-format on */

#define CONTROL_PATH "dev/mapper/control"
#define STATUS_IN_SNAPSHOT "dmsetup.status"
#define NOTE_TOPIC "status"

#define BRIEF_WAIT (20 * MILLISECOND)
#define ANSWER_WAIT (2 * SECOND) /* a device that has not answered by then is unresponsive */
#define RECHECK_INTERVAL (5 * MINUTE)

/* A hung pool blocks requests for all its volumes, and each blocked request holds a thread. */
enum {
    BLOCKED_LIMIT = 32
};

struct dm_device {
    struct instance_entry entry;
    char *target; /* NULL until it has answered */
    int64_t answered_at;
    struct blocking_call request;
    bool is_stuck; /* `request` has already missed a deadline */
};

struct dmstat {
    int control;
    struct instance_table devices;
    struct kernel_reader reader;
    struct buf replies;     /* of this sample, if a snapshot is being taken */
    struct buf first_error; /* about a device, in this sample */
};

static void begin_point(struct collector *collector, const char *name, const char *target)
{
    const struct tag tags[] = {{"volume", name}, {"target", target}};

    point_begin_tagged(collector, "dmstat", tags, COUNT_OF(tags));
}

static void note_problem(struct dmstat *state, const char *name, const char *problem)
{
    if (state->first_error.length == 0)
        buf_format(&state->first_error, "%s %s", name, problem);
}

static void write_point(struct collector *collector, const char *name, const char *target,
                        struct span text)
{
    struct dm_health health;

    if (!dm_status_is_reported(span_of(target)))
        return;
    if (!dm_status_parse(span_of(target), text, &health)) {
        note_problem(collector->state, name,
                     "has a status that is truncated or in an unknown format");
        return;
    }
    begin_point(collector, name, target);
    point_rounded(collector, "data_percent", health.data_percent);
    point_rounded(collector, "degraded", health.degraded);
    point_rounded(collector, "disks", health.disks);
    point_rounded(collector, "failed", health.failed);
    point_rounded(collector, "metadata_percent", health.metadata_percent);
    point_rounded(collector, "mismatches", health.mismatches);
    point_rounded(collector, "paths", health.paths);
    point_rounded(collector, "paths_up", health.paths_up);
    point_rounded(collector, "sync_percent", health.sync_percent);
    point_unsigned(collector, "unresponsive", 0);
    point_end(collector);
}

/* A line is "NAME: START LENGTH TARGET TEXT". As with a live device, the first target counts. */
static void replay_line(struct collector *collector, struct span line)
{
    struct dmstat *state = collector->state;
    const char *colon = memmem(line.data, line.length, ": ", strlen(": "));
    uint64_t extent[2];
    struct span target;

    if (colon == NULL)
        return;
    struct span text = span_between(colon + 1, span_end(line));
    if (span_next_numbers(&text, extent, COUNT_OF(extent)) < COUNT_OF(extent) || extent[0] != 0 ||
        !span_next_word(&text, &target))
        return;
    struct dm_device *device = instance_table_get(&state->devices, span_between(line.data, colon));
    if (device == NULL || !collector_selects(collector, device->entry.name))
        return;
    free(device->target);
    device->target = xstrndup(target.data, target.length);
    write_point(collector, device->entry.name, device->target, text);
}

static void replay_snapshot(struct collector *collector)
{
    struct dmstat *state = collector->state;
    struct span lines;

    kernel_reader_begin(&state->reader, collector->root, collector->status);
    kernel_read_lines(&state->reader, &lines, STATUS_IN_SNAPSHOT);
    instance_table_begin(&state->devices, collector->tick.mono);
    for (struct span line; span_next(&lines, '\n', &line);)
        replay_line(collector, line);
    instance_table_end(&state->devices);
    kernel_reader_end(&state->reader);
}

/* Handles the device's reply, if it comes by the deadline. Returns whether it is still awaited. */
static bool await_reply(struct collector *collector, struct dm_device *device, int64_t deadline)
{
    struct dmstat *state = collector->state;
    struct span target;
    struct span text;

    if (device->request.thread == NULL)
        return false;
    struct dm_request *request =
        blocking_call_wait(&device->request, device->is_stuck ? 0 : deadline);
    if (request == NULL)
        return true;
    if (dm_request_reply(request, &target, &text)) {
        free(device->target);
        device->target = xstrndup(target.data, target.length);
        device->answered_at = collector->tick.mono;
        write_point(collector, device->entry.name, device->target, text);
        if (collector->root->copy_to != NULL && dm_status_is_reported(target))
            buf_format(&state->replies, "%s: 0 0 %s %.*s\n", device->entry.name, device->target,
                       SPAN_ARGS(text));
    }
    free(request);
    device->is_stuck = false;
    return false;
}

static bool is_reported(const struct dm_device *device)
{
    return device->target != NULL && dm_status_is_reported(span_of(device->target));
}

static struct dm_device *device_at(const struct dmstat *state, size_t index)
{
    return CONTAINER_OF(state->devices.entries[index], struct dm_device, entry);
}

static void send_requests(struct collector *collector)
{
    struct dmstat *state = collector->state;
    size_t blocked = 0;

    for (size_t i = 0; i < state->devices.count; i++)
        blocked += device_at(state, i)->request.thread != NULL && !is_reported(device_at(state, i));
    for (size_t i = 0; i < state->devices.count; i++) {
        struct dm_device *device = device_at(state, i);
        const bool is_due = device->target == NULL ||
                            collector->tick.mono - device->answered_at >= RECHECK_INTERVAL;
        if (device->request.thread != NULL ||
            !(is_reported(device) || (is_due && blocked < BLOCKED_LIMIT)))
            continue;
        if (!dm_request_start(&device->request, state->control, device->entry.name))
            note_problem(state, device->entry.name, "was not read, for lack of a thread");
        if (await_reply(collector, device, clock_mono() + BRIEF_WAIT) && !is_reported(device))
            blocked++;
    }
}

static void report_unresponsive(struct collector *collector)
{
    struct dmstat *state = collector->state;
    const int64_t deadline = clock_mono() + ANSWER_WAIT;

    for (size_t i = 0; i < state->devices.count; i++) {
        struct dm_device *device = device_at(state, i);
        if (!await_reply(collector, device, deadline))
            continue;
        device->is_stuck = true;
        note_problem(state, device->entry.name, "does not answer; a drive below it may be hung");
        if (device->target == NULL || is_reported(device)) {
            begin_point(collector, device->entry.name, device->target);
            point_unsigned(collector, "unresponsive", 1);
            point_end(collector);
        }
    }
}

static bool list_devices(struct collector *collector, struct error *error)
{
    struct dmstat *state = collector->state;
    struct strlist names = {0};

    if (state->control < 0) {
        char *path = root_path(collector->root, CONTROL_PATH);
        state->control = open(path, O_RDONLY | O_CLOEXEC);
        if (state->control < 0)
            error_set(error, errno, "cannot open %s", path);
        free(path);
    }
    if (state->control < 0 || !dm_list_devices(state->control, &names, error))
        return false;
    instance_table_begin(&state->devices, collector->tick.mono);
    for (size_t i = 0; i < names.count; i++)
        if (collector_selects(collector, names.items[i]))
            instance_table_get(&state->devices, span_of(names.items[i]));
    instance_table_end(&state->devices);
    strlist_free(&names);
    return true;
}

static bool read_devices(struct collector *collector, struct error *error)
{
    struct dmstat *state = collector->state;

    if (list_devices(collector, error)) {
        send_requests(collector);
        report_unresponsive(collector);
        if (state->replies.length > 0)
            root_copy(collector->root, STATUS_IN_SNAPSHOT, buf_span(&state->replies));
        return true;
    }
    /* The module may be loaded later. Any user may take a snapshot, which then lacks this part. */
    if (error->code == ENOENT || error->code == ENODEV || collector->root->copy_to != NULL)
        return true;
    if (error->code == EACCES || error->code == EPERM)
        error_add_context(error, "run as root, or install the drop-in dmstat.conf");
    return false;
}

static enum sample_result sample_dmstat(struct collector *collector, struct error *error)
{
    struct dmstat *state = collector->state;

    state->first_error.length = 0;
    if (collector->root->replaying)
        replay_snapshot(collector);
    else if (!read_devices(collector, error))
        return SAMPLE_FAILED;
    if (state->first_error.length > 0)
        status_alert(collector->status, NOTE_TOPIC, "%s", buf_text(&state->first_error));
    else
        status_clear(collector->status, NOTE_TOPIC);
    return SAMPLE_DONE;
}

static void release_device(void *entry, void *context)
{
    struct dm_device *device = entry;

    (void)context;
    blocking_call_abandon(&device->request);
    free(device->target);
}

static bool open_dmstat(struct collector *collector, struct error *error)
{
    struct dmstat *state = collector->state;

    (void)error;
    state->control = -1;
    state->devices.entry_size = sizeof(struct dm_device);
    state->devices.release = release_device;
    return true;
}

static void close_dmstat(struct collector *collector)
{
    struct dmstat *state = collector->state;

    instance_table_free(&state->devices);
    file_close(&state->control);
    kernel_reader_free(&state->reader);
    buf_free(&state->replies);
    buf_free(&state->first_error);
}

const struct collector_type DMSTAT = {
    .name = "dmstat",
    .measurements = MEASUREMENTS,
    .reads_root = true,
    .no_rates = true,
    .interval = "10s",
    .exclude = "",
    /* The ioctls need the first. The others open the control device, which belongs to root. */
    .capabilities =
        CAPABILITY(CAP_SYS_ADMIN) | CAPABILITY(CAP_DAC_READ_SEARCH) | CAPABILITY(CAP_DAC_OVERRIDE),
    .state_size = sizeof(struct dmstat),
    .open = open_dmstat,
    .sample = sample_dmstat,
    .close = close_dmstat,
};
