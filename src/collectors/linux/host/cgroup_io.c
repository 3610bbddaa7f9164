#include "collectors/linux/host/cgroup_io.h"

#include <libgen.h>

/* Deeper than any real stack. It ends the descent if a snapshot's devices form a cycle. */
enum {
    STACK_DEPTH_LIMIT = 8
};

struct cgroup_device {
    struct io_amounts previous;
    struct io_amounts current;
    struct io_amounts from_above; /* what the devices above it did in this interval */
    struct io_amounts interval;   /* what it did between the last two readings */
    bool listed;                  /* in the current reading */
};

/* What the passes over one cgroup's devices share. */
struct io_pass {
    struct cgroup_io *io;
    struct kernel_reader *reader;
    struct device_layers *layers;
    struct io_amounts *total;
};

/* Parsing */

/* A row appears with a cgroup's first request to a device, so a new one starts from 0. */
static struct cgroup_device *get_device(struct cgroup_io *io, struct span number)
{
    struct cgroup_device *device = map_get(&io->devices, number);

    if (device == NULL) {
        device = xcalloc(1, sizeof *device);
        map_put(&io->devices, number, device);
    }
    device->listed = true;
    return device;
}

static bool is_device_number(struct span word)
{
    struct span major;
    uint64_t number = 0;

    return span_next(&word, ':', &major) && span_to_u64(major, &number) &&
           span_to_u64(word, &number);
}

/* In place of a number, the row of a device that is being removed has "(unknown)" or "(null)". */
static bool is_removed_device(struct span word)
{
    return span_strip_prefix(&word, "(") && span_strip_suffix(&word, ")");
}

static double *v2_counter(struct io_amounts *amounts, struct span key)
{
    if (span_is(key, "rbytes"))
        return &amounts->bytes[IO_READ];
    if (span_is(key, "wbytes"))
        return &amounts->bytes[IO_WRITE];
    if (span_is(key, "rios"))
        return &amounts->operations[IO_READ];
    if (span_is(key, "wios"))
        return &amounts->operations[IO_WRITE];
    return NULL;
}

/*
 * A row is "8:0 rbytes=1 wbytes=2 rios=3 wios=4 ...". An idle device has only its number, and some
 * kernels then leave out the line end too, so rows are told apart by their numbers.
 */
static bool parse_v2(struct cgroup_io *io, struct span text)
{
    struct cgroup_device removed = {0};
    struct cgroup_device *device = NULL;

    for (struct span word, key; span_next_word(&text, &word);) {
        if (is_removed_device(word)) {
            device = &removed;
            continue;
        }
        if (is_device_number(word)) {
            device = get_device(io, word);
            continue;
        }
        if (device == NULL)
            return false;
        span_next(&word, '=', &key);
        double *counter = v2_counter(&device->current, key);
        const double value = counter != NULL ? kernel_parse_number(word) : 0;
        if (isnan(value))
            return false;
        if (counter != NULL)
            *counter = value;
    }
    return true;
}

/* Rows are "8:0 Read 1", "8:0 Write 2" and so on. The last is "Total 3". */
static bool parse_v1(struct cgroup_io *io, struct span lines, bool holds_bytes)
{
    for (struct span line, number, kind; span_next(&lines, '\n', &line);) {
        double value = NAN;
        span_next_word(&line, &number);
        if (span_is(number, "Total"))
            return true;
        if (is_removed_device(number))
            continue;
        span_next_word(&line, &kind);
        if (!is_device_number(number) || kernel_parse_numbers(&line, &value, 1) == 0)
            return false;
        if (!span_is(kind, "Read") && !span_is(kind, "Write"))
            continue;
        struct io_amounts *amounts = &get_device(io, number)->current;
        double *counters = holds_bytes ? amounts->bytes : amounts->operations;
        counters[span_is(kind, "Read") ? IO_READ : IO_WRITE] = value;
    }
    return false;
}

static bool read_counters(struct cgroup_io *io, struct kernel_reader *reader, const char *directory,
                          enum cgroup_io_format format)
{
    struct span text;
    bool parsed = false;

    if (format == CGROUP_IO_V2) {
        if (!kernel_read_lines(reader, &text, "%s/io.stat", directory))
            return false;
        parsed = parse_v2(io, text);
    } else {
        const char *suffix = format == CGROUP_IO_V1 ? "_recursive" : "";
        if (!kernel_read_lines(reader, &text, "%s/blkio.throttle.io_serviced%s", directory, suffix))
            return false;
        parsed = parse_v1(io, text, false);
        if (parsed && !kernel_read_lines(reader, &text, "%s/blkio.throttle.io_service_bytes%s",
                                         directory, suffix))
            return false;
        parsed = parsed && parse_v1(io, text, true);
    }
    if (!parsed)
        kernel_reject(reader, "is not a complete table of devices");
    return !reader->rejected;
}

/* The stack */

/* A cgroup counts whole devices. The link to a partition ends in "sda/sda2". */
static void add_lower_number(struct kernel_reader *reader, const char *link, struct strlist *lower)
{
    char *target = root_link(reader->root, link);
    struct span number;

    if (target == NULL)
        return;
    bool found = kernel_read_text(reader, &number, "sys/block/%s/dev", basename(target));
    if (!found)
        found = kernel_read_text(reader, &number, "sys/block/%s/dev", basename(dirname(target)));
    if (found && is_device_number(number)) {
        char *text = xstrndup(number.data, number.length);
        if (!strlist_has(lower, text))
            strlist_add(lower, text);
        free(text);
    }
    free(target);
}

static const struct strlist *get_lower_devices(struct device_layers *layers,
                                               struct kernel_reader *reader, struct span number)
{
    struct strlist *lower = map_get(&layers->lower, number);
    struct strlist names = {0};

    if (lower != NULL)
        return lower;
    lower = xcalloc(1, sizeof *lower);
    map_put(&layers->lower, number, lower);
    kernel_list(reader, &names, "sys/dev/block/%.*s/slaves", SPAN_ARGS(number));
    for (size_t i = 0; i < names.count; i++) {
        char *link = xformat("sys/dev/block/%.*s/slaves/%s", SPAN_ARGS(number), names.items[i]);
        add_lower_number(reader, link, lower);
        free(link);
    }
    strlist_free(&names);
    return lower;
}

static void free_lower_devices(void *lower)
{
    strlist_free(lower);
    free(lower);
}

void device_layers_free(struct device_layers *layers)
{
    map_free(&layers->lower, free_lower_devices);
}

/* Counting */

/* A counter that has fallen belongs to a new device with an old number, and started from 0. */
static double increase(double previous, double current)
{
    return current >= previous ? current - previous : current;
}

static struct io_amounts interval_amounts(const struct cgroup_device *device)
{
    struct io_amounts amounts;

    for (enum io_direction i = 0; i < IO_DIRECTION_COUNT; i++) {
        amounts.operations[i] =
            increase(device->previous.operations[i], device->current.operations[i]);
        amounts.bytes[i] = increase(device->previous.bytes[i], device->current.bytes[i]);
    }
    return amounts;
}

static bool is_active(const struct cgroup_device *device)
{
    if (device == NULL || !device->listed)
        return false;
    const struct io_amounts amounts = interval_amounts(device);
    return amounts.operations[IO_READ] + amounts.operations[IO_WRITE] + amounts.bytes[IO_READ] +
               amounts.bytes[IO_WRITE] >
           0;
}

/* Some layers keep no counts, so the amounts go down to the nearest active device on each path. */
static void pass_down(const struct io_pass *pass, struct span number,
                      const struct io_amounts *amounts, unsigned depth)
{
    const struct strlist *lower = get_lower_devices(pass->layers, pass->reader, number);

    for (size_t i = 0; i < lower->count && depth < STACK_DEPTH_LIMIT; i++) {
        struct cgroup_device *device = map_get(&pass->io->devices, span_of(lower->items[i]));
        if (!is_active(device)) {
            pass_down(pass, span_of(lower->items[i]), amounts, depth + 1);
            continue;
        }
        for (enum io_direction j = 0; j < IO_DIRECTION_COUNT; j++) {
            device->from_above.operations[j] += amounts->operations[j];
            device->from_above.bytes[j] += amounts->bytes[j];
        }
    }
}

static bool pass_device_down(struct span number, void *value, void *context)
{
    const struct cgroup_device *device = value;

    if (is_active(device)) {
        const struct io_amounts amounts = interval_amounts(device);
        pass_down(context, number, &amounts, 0);
    }
    return true;
}

/* Adds a device's own share to the total, and readies it for the next reading or frees it. */
static bool count_device(struct span number, void *value, void *context)
{
    const struct io_pass *pass = context;
    struct cgroup_device *device = value;
    const struct io_amounts amounts = interval_amounts(device);

    (void)number;
    if (!device->listed) {
        free(device);
        return false;
    }
    for (enum io_direction i = 0; i < IO_DIRECTION_COUNT; i++) {
        const double bytes = amounts.bytes[i] - device->from_above.bytes[i];
        const double operations = amounts.operations[i] - device->from_above.operations[i];
        /* Requests are split on the way down, so more of them for no more bytes are not new. */
        if (bytes <= 0 && device->from_above.operations[i] > 0)
            continue;
        pass->total->bytes[i] += MAX(bytes, 0);
        pass->total->operations[i] += MAX(operations, 0);
    }
    *device = (struct cgroup_device){.previous = device->current, .interval = amounts};
    return true;
}

bool cgroup_io_read(struct cgroup_io *io, struct kernel_reader *reader,
                    struct device_layers *layers, const char *directory,
                    enum cgroup_io_format format, struct io_amounts *total)
{
    struct io_pass pass = {io, reader, layers, total};
    const bool had_baseline = io->known;

    *total = (struct io_amounts){0};
    if (!read_counters(io, reader, directory, format)) {
        cgroup_io_free(io);
        return false;
    }
    io->known = true;
    /* A snapshot is a first reading, and needs the stack to be looked up so that it is copied. */
    if (had_baseline || reader->root->copy_to != NULL)
        map_filter(&io->devices, pass_device_down, &pass);
    map_filter(&io->devices, count_device, &pass);
    return had_baseline;
}

struct io_amounts cgroup_io_of_device(const struct cgroup_io *io, struct span number)
{
    const struct cgroup_device *device = map_get(&io->devices, number);

    return device != NULL ? device->interval : (struct io_amounts){0};
}

void cgroup_io_free(struct cgroup_io *io)
{
    map_free(&io->devices, free);
    io->known = false;
}
