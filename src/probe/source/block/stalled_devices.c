#include "probe/source/block/stalled_devices.h"

#include <ctype.h>
#include <dirent.h>

#include "base/clock.h"

/* The columns of /proc/diskstats after the name. Older kernels lack the last ones. */
enum {
    COLUMN_READS = 0,
    COLUMN_WRITES = 4,
    COLUMN_IN_FLIGHT = 8,
    COLUMN_DISCARDS = 11,
    COLUMN_FLUSHES = 15,
    COLUMN_COUNT,
};

enum {
    USER_LIMIT = 5,
};

static void read_line(struct stalled_devices *devices, struct span line, int64_t now)
{
    uint64_t device_number[2];
    uint64_t columns[COLUMN_COUNT] = {0};
    struct span name;

    span_next_numbers(&line, device_number, COUNT_OF(device_number));
    if (!span_next_word(&line, &name))
        return;
    span_next_numbers(&line, columns, COLUMN_COUNT);
    const uint64_t in_flight = columns[COLUMN_IN_FLIGHT];
    const uint64_t completions = columns[COLUMN_READS] + columns[COLUMN_WRITES] +
                                 columns[COLUMN_DISCARDS] + columns[COLUMN_FLUSHES];
    if (in_flight == 0)
        return;

    struct stalled_device *device = map_get(&devices->by_name, name);
    if (device == NULL) {
        device = xcalloc(1, sizeof *device);
        map_put(&devices->by_name, name, device);
    }
    if (device->since == 0 || device->completions != completions) {
        free(device->users);
        *device = (struct stalled_device){now, completions, .least_in_flight = in_flight};
    }
    device->in_flight = in_flight;
    device->least_in_flight = MIN(device->least_in_flight, in_flight);
    device->traced = 0;
    device->read_at = now;
}

static void free_device(void *value)
{
    struct stalled_device *device = value;

    free(device->users);
    free(device);
}

static bool keep_if_current(struct span name, void *value, void *now)
{
    const bool current = ((const struct stalled_device *)value)->read_at == *(const int64_t *)now;

    (void)name;
    if (!current)
        free_device(value);
    return current;
}

void stalled_devices_update(struct stalled_devices *devices, struct root *root)
{
    int64_t now = clock_mono();

    devices->error = (struct error){0};
    if (root_read(root, "proc/diskstats", &devices->text, &devices->error)) {
        struct span rest = buf_span(&devices->text);
        for (struct span line; span_next(&rest, '\n', &line);)
            read_line(devices, line, now);
    }
    map_filter(&devices->by_name, keep_if_current, &now);
}

/* It compares the links' text, since stat on a file of a hung file system would hang too. */
static bool has_open(struct root *root, const char *pid, const char *node)
{
    char *directory = xformat("proc/%s/fd", pid);
    struct strlist descriptors = {0};
    bool found = false;

    root_list(root, directory, DT_LNK, &descriptors);
    for (size_t i = 0; !found && i < descriptors.count; i++) {
        char *path = xformat("%s/%s", directory, descriptors.items[i]);
        char *target = root_link(root, path);
        found = target != NULL && strcmp(target, node) == 0;
        free(target);
        free(path);
    }
    strlist_free(&descriptors);
    free(directory);
    return found;
}

static void list_users(struct root *root, const char *name, struct buf *out)
{
    char *node = xformat("/dev/%s", name);
    struct strlist entries = {0};
    struct buf comm = {0};
    size_t found = 0;

    root_list(root, "proc", DT_DIR, &entries);
    for (size_t i = 0; found < USER_LIMIT && i < entries.count; i++) {
        const char *pid = entries.items[i];
        if (!isdigit((unsigned char)pid[0]) || !has_open(root, pid, node))
            continue;
        char *path = xformat("proc/%s/comm", pid);
        /* A process that has just ended is left out. */
        if (root_read(root, path, &comm, IGNORE_ERROR)) {
            buf_format(out, "%s%.*s (pid %s)", found > 0 ? ", " : "",
                       SPAN_ARGS(span_trim(buf_span(&comm))), pid);
            found++;
        }
        free(path);
    }
    buf_free(&comm);
    strlist_free(&entries);
    free(node);
}

const char *stalled_device_users(struct stalled_device *device, struct root *root, const char *name)
{
    struct buf users = {0};

    if (device->users == NULL) {
        list_users(root, name, &users);
        device->users = xstrdup(buf_text(&users));
        buf_free(&users);
    }
    return device->users;
}

void stalled_devices_free(struct stalled_devices *devices)
{
    map_free(&devices->by_name, free_device);
    buf_free(&devices->text);
}
