#include "collectors/linux/host/cgroup_limits.h"

static const struct limit_kind {
    const char *v2_key;
    const char *v1_file;
    enum io_direction direction;
    bool is_of_bytes;
} LIMIT_KINDS[] = {
    {"rbps", "read_bps_device", IO_READ, true},
    {"wbps", "write_bps_device", IO_WRITE, true},
    {"riops", "read_iops_device", IO_READ, false},
    {"wiops", "write_iops_device", IO_WRITE, false},
};

/* False if `value` is neither a limit nor "max". */
static bool add_limit(struct io_limits *limits, struct span device, const struct limit_kind *kind,
                      struct span value)
{
    const double per_second = kernel_parse_number(value);

    if (!(per_second > 0))
        return span_is(value, "max");
    limits->items = xgrow(limits->items, limits->count, &limits->capacity, sizeof *limits->items);
    limits->items[limits->count++] = (struct io_limit){
        xstrndup(device.data, device.length), kind->direction, kind->is_of_bytes, per_second};
    return true;
}

/* A row is "8:0 rbps=max wbps=1048576 riops=20 wiops=max". */
static bool parse_v2(struct io_limits *limits, struct span lines)
{
    for (struct span line, device; span_next(&lines, '\n', &line);) {
        span_next_word(&line, &device);
        for (struct span word, key; span_next_word(&line, &word);) {
            span_next(&word, '=', &key);
            for (size_t i = 0; i < COUNT_OF(LIMIT_KINDS); i++)
                if (span_is(key, LIMIT_KINDS[i].v2_key) &&
                    !add_limit(limits, device, &LIMIT_KINDS[i], word))
                    return false;
        }
    }
    return true;
}

/* A row is "8:0 1048576". */
static bool parse_v1(struct io_limits *limits, struct span lines, const struct limit_kind *kind)
{
    for (struct span line, device; span_next(&lines, '\n', &line);)
        if (span_next_word(&line, &device) && !add_limit(limits, device, kind, span_trim(line)))
            return false;
    return true;
}

void io_limits_read(struct io_limits *limits, struct kernel_reader *reader, const char *directory,
                    enum cgroup_io_format format)
{
    struct span lines;
    bool ok = true;

    io_limits_free(limits);
    if (format == CGROUP_IO_V2) {
        kernel_read_lines(reader, &lines, "%s/io.max", directory);
        ok = !reader->rejected && parse_v2(limits, lines);
    }
    for (size_t i = 0; format != CGROUP_IO_V2 && ok && i < COUNT_OF(LIMIT_KINDS); i++) {
        kernel_read_lines(reader, &lines, "%s/blkio.throttle.%s", directory,
                          LIMIT_KINDS[i].v1_file);
        ok = !reader->rejected && parse_v1(limits, lines, &LIMIT_KINDS[i]);
    }
    if (!ok) {
        kernel_reject(reader, "is not a table of limits");
        io_limits_free(limits);
    }
}

double io_limits_use(const struct io_limits *limits, const struct cgroup_io *io, double seconds)
{
    double highest = NAN;

    for (size_t i = 0; i < limits->count; i++) {
        const struct io_limit *limit = &limits->items[i];
        const struct io_amounts done = cgroup_io_of_device(io, span_of(limit->device));
        const double amount = (limit->is_of_bytes ? done.bytes : done.operations)[limit->direction];
        /* The kernel allows short bursts, and a limit may have been lowered within the interval. */
        highest = fmax(highest, fmin(amount / seconds / limit->per_second, 1) * 100);
    }
    return highest;
}

void io_limits_free(struct io_limits *limits)
{
    for (size_t i = 0; i < limits->count; i++)
        free(limits->items[i].device);
    free(limits->items);
    *limits = (struct io_limits){0};
}
